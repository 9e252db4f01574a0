"""Great Expectations suites over per-sample summaries; quarantine; comparing two releases."""
