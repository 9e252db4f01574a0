"""An example source: a folder of one-tumour MAFs, named <label>_<patient>.maf.gz."""

import hashlib
from pathlib import Path

import pyarrow as pa

from pipelines.formats.maf import read_maf
from pipelines.lake import mutations
from pipelines.lake.catalog import Part, pin_catalog, read_files
from pipelines.lake.layout import LAKE, keep_only, open_persisted
from pipelines.lake.summary import write_summary
from pipelines.stage.notes import run_as_stage
from pipelines.stage.params import Section, read_params

SOURCE, PART = "clinic", "tumours"


class Params(Section):
    folder: str


PARAMS = {SOURCE: Params}


def list_folder(folder: str) -> Part:
    part = Part([])
    for path in Path(folder).glob("*.maf.gz"):
        label, patient = path.name.removesuffix(".maf.gz").split("_")
        md5 = hashlib.md5(path.read_bytes()).hexdigest()
        part.files.append({"id": str(path), "md5": md5, "size": path.stat().st_size})
        part.samples.append(
            {"key": md5, "sample": patient, "patient": f"{SOURCE}:{patient}", "label": label, "kind": "primary"}
        )
    return part


def catalog() -> None:
    folder = read_params(SOURCE, Params).folder
    pin_catalog(SOURCE, folder, lambda: {PART: list_folder(folder)})


def ingest() -> None:
    folder, summaries = open_persisted(LAKE / SOURCE), []
    for file in read_files(SOURCE, PART):
        key = file["md5"]
        if not (shard := folder / mutations.shard_name(key)).exists():
            rows = read_maf(Path(file["id"]), key).rows
            rows = rows.set_column(0, "key", pa.repeat(key, len(rows)))
            mutations.write_shard(shard, rows, mutations.summarise(rows, [key]))
        summaries.append(mutations.read_summaries(shard)[key] | {"shard": shard.name})
    keep_only(folder, (summary["shard"] for summary in summaries))
    write_summary(folder, summaries)


if __name__ == "__main__":
    run_as_stage(catalog, ingest)
