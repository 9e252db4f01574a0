"""Catalogs, Parquet shards and their summaries, as they lie under data/."""
