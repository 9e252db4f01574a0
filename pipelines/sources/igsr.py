"""The 1000 Genomes Project's GRCh38 genotypes.

The VCFs are kept whole, so that new tumour sites never fetch them again.
"""

import re

from pipelines.errors import DataRejectedError, InputError, SourceError
from pipelines.formats.text import find_row, open_bytes
from pipelines.formats.vcf import is_vcf_header, sample_names
from pipelines.lake.catalog import Part, Rows, part_names, pin_catalog, read_part
from pipelines.lake.layout import LAKE, digest, keep_only, open_persisted, write_json
from pipelines.lake.summary import write_summary
from pipelines.sources.http import Http
from pipelines.sources.services import base_url
from pipelines.sources.transfer import transfer
from pipelines.stage.notes import run_as_stage
from pipelines.stage.params import Name, Section, read_params
from pipelines.stage.scratch import Scratch
from pipelines.store import replacing

SOURCE = "igsr"
PART = "1000G"
PANEL = "release/20130502/integrated_call_samples_v3.20130502.ALL.panel"


class Params(Section):
    chromosomes: list[Name]
    folder: str
    checksums: str


PARAMS = {SOURCE: Params}


def parse_checksums(body: bytes) -> dict[str, tuple[int, str]]:
    """Size (0 where the release gives none) and md5 by file name."""
    found = re.findall(r"^(?:\./)?([\w.-]+)\s+(?:(\d+)\s+)?([0-9a-f]{32})\s*$", body.decode(), re.MULTILINE)
    if not found:
        raise ValueError("no line of name and md5")
    return {name: (int(size or 0), md5) for name, size, md5 in found}


def parse_panel(body: bytes) -> Rows:
    header, *people = (line.split() for line in body.decode().splitlines() if line.strip())
    rows = [dict(zip(header, person, strict=True)) for person in people]
    return [{"sample": row["sample"], "group": row["super_pop"], "sex": row["gender"]} for row in rows]


def list_release(http: Http, params: Params) -> Part:
    checksums = http.fetch("GET", f"{params.folder}/{params.checksums}", parse_checksums)
    files = []
    for chromosome in params.chromosomes:
        names = [
            name
            for name in checksums
            if f".chr{chromosome}." in name and name.endswith(".vcf.gz") and ".sites." not in name
        ]
        if len(names) != 1:
            raise SourceError(f"IGSR's {params.checksums} lists {len(names)} VCFs for chromosome {chromosome}, not one")
        size, md5 = checksums[names[0]]
        files.append({"id": f"{params.folder}/{names[0]}", "size": size, "md5": md5})
    files.sort(key=lambda file: str(file["id"]))
    if part_names(SOURCE) and (pinned := read_part(SOURCE, PART)).files == files:
        return pinned
    common = {"label": "CONTROL", "kind": "normal"}
    people = http.fetch("GET", PANEL, parse_panel)
    return Part(files, [person | common | {"key": person["sample"], "patient": person["sample"]} for person in people])


def catalog() -> None:
    params = read_params(SOURCE, Params)
    pin_catalog(
        SOURCE,
        params.model_dump(),
        lambda: {PART: list_release(Http(base_url("igsr")), params)} if params.chromosomes else {},
    )


def ingest() -> None:
    folder, scratch = open_persisted(LAKE / SOURCE), Scratch()
    part = read_part(SOURCE, PART) if part_names(SOURCE) else Part([])
    paths = {file["md5"]: folder / f"{file['md5']}.vcf.gz" for file in part.files}
    missing = [[file] for file in part.files if not scratch.restore(paths[file["md5"]])]
    http = Http(base_url("igsr") if missing else "")

    def fetch(batch: Rows) -> None:
        (file,) = batch
        with replacing(paths[file["md5"]]) as partial, partial.open("wb") as target:
            http.download(file["id"], target, size=file["size"], md5=file["md5"])
        scratch.keep(paths[file["md5"]])

    transfer(SOURCE, missing, fetch)

    genotyped = {sample["sample"] for sample in part.samples}
    for file in part.files:
        try:
            with open_bytes(paths[file["md5"]]) as stream:
                header = find_row(stream, is_vcf_header)
        except InputError as error:
            raise DataRejectedError(f"{file['id']} is unreadable. {error}") from error
        genotyped &= set(sample_names(header)) if header else set()
    # DVC keeps no empty folder, so there is always an index.
    write_json(folder / "index.json", {file["id"]: paths[file["md5"]].name for file in part.files})
    keep_only(folder, ["index.json", *(path.name for path in paths.values())])
    common = {"assay": "genotypes", "shard": "index.json", "content": digest(sorted(paths))}
    rows = [
        common | {"key": one["key"], "excluded": "" if one["key"] in genotyped else "not in every VCF"}
        for one in part.samples
    ]
    write_summary(folder, rows)


if __name__ == "__main__":
    run_as_stage(catalog, ingest)
