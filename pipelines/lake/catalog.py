"""A source's listing, which pins its data until a cycle asks for a new one."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pipelines.lake.layout import CATALOG, keep_only, open_persisted, read_json, write_json
from pipelines.stage.notes import files_and_size, note, say
from pipelines.stage.params import read_params

Rows = list[dict[str, Any]]


@dataclass(frozen=True)
class Part:
    """A project, a series or a whole small source. Only `files` reaches ingestion."""

    files: Rows
    """Each has `id` and `size`, and `md5` where the service publishes one."""
    samples: Rows = field(default_factory=list)
    """Empty where samples are known only from the files themselves. `key` joins a sample to its file's summary."""


def part_names(source: str) -> list[str]:
    index = CATALOG / source / "index.json"
    return read_json(index)["parts"] if index.exists() else []


def read_files(source: str, part: str) -> Rows:
    return read_json(_path(source, part, "files"))


def read_part(source: str, part: str) -> Part:
    return Part(read_files(source, part), read_json(_path(source, part, "samples")))


def _path(source: str, part: str, what: str) -> Path:
    return CATALOG / source / f"{part}.{what}.json"


def pin_catalog(source: str, query: Any, list_source: Callable[[], dict[str, Part]]) -> None:
    """List the source if it never was, if `query` changed or if a cycle asks; otherwise stay on the pinned release."""
    folder = open_persisted(CATALOG / source)
    index = folder / "index.json"
    query = [query, read_params("simulated", bool)]
    if index.exists() and read_json(index)["query"] == query and not os.environ.get("PANCAN_REFRESH"):
        say(f"{source}: staying on the pinned catalog (PANCAN_REFRESH=1 dvc repro -f -s catalog-{source} lists again)")
        return
    parts = list_source()
    # Without its index a catalog counts as never listed, so a kill below cannot leave a mix of two releases pinned.
    index.unlink(missing_ok=True)
    for name, part in parts.items():
        write_json(_path(source, name, "files"), sorted(part.files, key=lambda file: file["id"]))
        write_json(_path(source, name, "samples"), sorted(part.samples, key=lambda row: (row["sample"], row["key"])))
    keep_only(folder, (_path(source, name, what).name for name in parts for what in ("files", "samples")))
    write_json(index, {"query": query, "parts": sorted(parts)})

    files = [file for part in parts.values() for file in part.files]
    size = sum(file["size"] for file in files)
    note(listed_files=len(files), listed_bytes=size)
    say(f"{source}: {files_and_size(len(files), size)} listed; only those not yet ingested are downloaded")
