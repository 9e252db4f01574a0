"""Which samples a model trains on and which it is judged on, and the stages that write both."""
