"""One row per ingested sample: all that validation needs, so that it never pulls a shard."""

from collections.abc import Sequence
from pathlib import Path

from pipelines.lake.catalog import Rows
from pipelines.lake.layout import LAKE, SUMMARY, write_json


def write_summary(folder: Path, rows: Rows, unavailable: Sequence[str] = ()) -> None:
    """For the shards in `folder`, which is a source's own folder in the lake or that of one of its parts."""
    place = folder.relative_to(LAKE)
    paths = [
        {name: (folder / row[name]).as_posix() for name in ("shard", "probes_file") if name in row} for row in rows
    ]
    ordered = sorted(
        (row | path for row, path in zip(rows, paths, strict=True)),
        key=lambda row: (row["key"], str(row.get("sample"))),
    )
    write_json(SUMMARY / f"{place}.json", {"rows": ordered, "unavailable": sorted(unavailable)})
