"""Listing and fetching. Each source is a module with the stage commands `catalog` and `ingest`."""
