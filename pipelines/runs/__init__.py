"""Cycles: which stages are due, running each in a private workspace, accepting data, and the records of it all."""
