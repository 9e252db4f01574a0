"""Mutation shards: the GRCh38 sites of many samples in one Parquet file, told apart by `key`."""

import json
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pipelines.store import replacing, to_json

VERSION = 1  # raise it when the same source bytes would give other rows; every file is then ingested again
CHROMOSOMES = pa.array([*map(str, range(1, 23)), "X", "Y", "M"])
Summaries = dict[str, dict[str, Any]]


def shard_name(stem: str) -> str:
    return f"{stem}.v{VERSION}.parquet"


def summarise(rows: pa.Table, keys: list[str]) -> Summaries:
    """Counts for each key, from rows that have a `key` column."""
    odd = pc.or_(pc.invert(pc.is_in(rows["chromosome"], CHROMOSOMES)), pc.equal(rows["ref"], rows["alt"]))
    counts = pa.table({"key": rows["key"], "odd": odd}).group_by("key").aggregate([("odd", "count"), ("odd", "sum")])
    found = {row["key"]: (row["odd_count"], row["odd_sum"]) for row in counts.to_pylist()}
    return {
        key: {"key": key, "assay": "mutations", "mutations": count, "odd_share": round(odd / max(count, 1), 5)}
        for key in keys
        for count, odd in [found.get(key, (0, 0))]
    }


def write_shard(path: Path, rows: pa.Table, summaries: Summaries) -> None:
    """Rows are grouped by key and keep their file's order, so the bytes do not depend on the order of arrival."""
    table = rows.sort_by("key").combine_chunks().replace_schema_metadata({"summaries": to_json(summaries)})
    with replacing(path) as partial:
        pq.write_table(table, partial, compression="zstd", use_dictionary=["key", "chromosome", "ref", "alt", "effect"])


def read_summaries(path: Path) -> Summaries:
    return json.loads(pq.read_schema(path).metadata[b"summaries"])


def read_rows(path: Path, keys: list[str]) -> pa.Table:
    table = pq.ParquetFile(path).read()
    return table.filter(pc.is_in(table["key"], pa.array(keys, pa.string()))).replace_schema_metadata()
