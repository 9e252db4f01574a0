"""The 450K manifest, from GEO's record of the platform."""

import re
import tempfile
from pathlib import Path

import pyarrow.parquet as pq

from pipelines.errors import DataRejectedError, InputError
from pipelines.formats.manifest import read_manifest
from pipelines.lake.catalog import Part, Rows, pin_catalog, read_files
from pipelines.lake.layout import LAKE, digest, keep_only, open_persisted
from pipelines.lake.summary import write_summary
from pipelines.sources.geo.client import GeoClient, record_folder
from pipelines.sources.services import base_url
from pipelines.sources.transfer import transfer
from pipelines.stage.notes import run_as_stage
from pipelines.stage.params import Name, Section, read_params
from pipelines.store import replacing

SOURCE = "geo_manifest"
PLATFORM = "GPL13534"
VERSION = 1


class Params(Section):
    file: Name


PARAMS = {SOURCE: Params}


def list_manifest(params: Params) -> Part:
    return Part(GeoClient(base_url("geo")).list_files(f"{record_folder(PLATFORM)}/suppl", re.escape(params.file)))


def catalog() -> None:
    params = read_params(SOURCE, Params)
    pin_catalog(SOURCE, params.file, lambda: {PLATFORM: list_manifest(params)})


def ingest() -> None:
    folder, files = open_persisted(LAKE / SOURCE), read_files(SOURCE, PLATFORM)
    shard = folder / f"{digest(files)}.v{VERSION}.parquet"

    def fetch(batch: Rows) -> None:
        with tempfile.TemporaryDirectory() as downloads, replacing(shard) as partial:
            GeoClient(base_url("geo")).download(batch[0], path := Path(downloads, PLATFORM))
            try:
                pq.write_table(read_manifest(path), partial, compression="zstd")
            except InputError as error:
                raise DataRejectedError(f"The manifest is unreadable. {error}") from error

    transfer(SOURCE, [] if shard.exists() else [files], fetch)
    keep_only(folder, [shard.name])
    probes = pq.read_table(shard).to_pandas()
    facts = {
        "probes": len(probes),
        "repeated_probes": int(probes["probe"].duplicated().sum()),
        "island_probes": int((probes["island_relation"] == "Island").sum()),
    }
    content = digest(probes.to_csv(index=False))
    write_summary(
        folder,
        [{"key": content, "sample": PLATFORM, "part": PLATFORM, "assay": "manifest", "shard": shard.name, **facts}],
    )


if __name__ == "__main__":
    run_as_stage(catalog, ingest)
