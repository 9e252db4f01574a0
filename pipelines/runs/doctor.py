"""Preflight checks: whether the store, this machine and each service are as a cycle assumes.

They fetch a few files at most.
"""

import os
import shutil
import subprocess
import sys
import uuid
from collections.abc import Callable
from contextlib import chdir
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal
from unittest.mock import patch

from humanize import naturalsize

from pipelines.errors import PancanError
from pipelines.formats.betas import read_sesame
from pipelines.formats.maf import read_maf
from pipelines.runs.params import check_params
from pipelines.runs.project import Project
from pipelines.sources import gdc_betas, gdc_mafs, geo_manifest, geo_series, igsr, local
from pipelines.sources.gdc import listing, records
from pipelines.sources.gdc.client import GdcClient, matching
from pipelines.sources.geo.discovery import recent_series
from pipelines.sources.http import Http
from pipelines.sources.services import base_url
from pipelines.stage.params import read_params
from pipelines.store.s3 import S3Store

STORED_SHARE = 0.2  # of the betas' text, once they are shards and probe matrices
SPARE_BYTES = 2e9


class Caution(PancanError):
    """Worth knowing, though it would stop no cycle."""


@dataclass(frozen=True)
class Finding:
    check: str
    status: Literal["ok", "warning", "failed"]
    detail: str


class Doctor:
    def __init__(self, project: Project) -> None:
        self.project, self.store = project, project.store
        self.needed_bytes = SPARE_BYTES

    def params(self) -> str:
        check_params(self.project.root)
        return "simulated data" if read_params("simulated", bool) else "real data"

    def writing(self) -> str:
        key = f"scratch/doctor/{uuid.uuid4().hex}"
        try:
            honoured = [
                self.store.swap(key, b"1", None),
                not self.store.swap(key, b"2", None),
                not self.store.swap(key, b"3", '"0"'),
            ]
        finally:
            self.store.delete(key)
        if not all(honoured):
            raise PancanError(f"{self.store.url()} ignores conditional writes, on which publishing relies")
        return f"{self.store.url()} is writable and honours conditional writes"

    def versioning(self) -> str:
        if not isinstance(self.store, S3Store):
            return "not applicable to a folder"
        if not self.store.is_versioned():
            raise PancanError(f"Bucket {self.store.bucket} keeps no versions; turn its versioning on")
        return "on"

    def gdc_files(self, source: Any) -> str:
        client, params = GdcClient(base_url("gdc")), read_params(source.SOURCE, listing.GdcParams)
        page = client.page(
            "files",
            filters=listing.file_filter(params, source.CONDITIONS),
            fields=",".join(records.FILE_FIELDS),
            size=2,
        )
        if not page.hits:
            raise PancanError(
                "No file matches, so a project name is wrong or the GDC has renamed a filter's field or value"
            )
        files = [records.describe_file(hit)[0] for hit in page.hits]
        read = (lambda data: read_sesame(data)[1]) if source is gdc_betas else (lambda data: read_maf(data, "").rows)
        rows = [len(read(data)) for data in client.download(files).values()]
        count = min(page.total, (params.cases_per_project or page.total) * len(params.projects))
        size = count * sum(file["size"] for file in files) / len(files)
        self.needed_bytes += size * STORED_SHARE
        return f"{client.release()}: about {count:,} files, {naturalsize(size)}; one has {max(rows):,} rows"

    def gdc_clinical(self) -> str:
        client, projects = GdcClient(base_url("gdc")), read_params("gdc_mafs", listing.GdcParams).projects
        page = client.page(
            "cases",
            filters=matching({"project.project_id": projects}),
            fields="submitter_id",
            expand="demographic,diagnoses",
            size=50,
        )
        if not page.hits:
            raise PancanError("No case matches project.project_id")
        described = [records.describe_case(hit) for hit in page.hits]
        if absent := [name for name in ("sex", "age", "stage") if not any(case[name] for case in described)]:
            raise Caution(f"None of {len(described)} cases has a {' or '.join(absent)}; has the GDC renamed the field?")
        flags = client.page("annotations", filters=matching({"category": records.UNUSABLE}), size=1).total
        if not flags and not read_params("simulated", bool):
            raise Caution("No item at all is flagged as unusable; has the GDC renamed its annotation categories?")
        return f"{page.total:,} cases, {flags:,} flagged items"

    def manifest(self) -> str:
        return naturalsize(
            geo_manifest.list_manifest(read_params(geo_manifest.SOURCE, geo_manifest.Params)).files[0]["size"]
        )

    def series(self, accession: str, series: Any) -> str:
        try:
            return naturalsize(sum(file["size"] for file in geo_series.list_series(accession, series).files))
        except PancanError as error:
            raise (PancanError if series.role == "training" else Caution)(str(error)) from error

    def discovery(self) -> str:
        try:
            return f"{len(recent_series(base_url('eutils'), 30))} cancer series in the last 30 days"
        except PancanError as error:
            raise Caution(str(error)) from error

    def genotypes(self) -> str:
        if not (params := read_params(igsr.SOURCE, igsr.Params)).chromosomes:
            return "not used"
        part = igsr.list_release(Http(base_url("igsr")), params)
        self.needed_bytes += 2 * (size := sum(file["size"] for file in part.files))  # in the store and in one task
        return f"{len(part.files)} VCFs, {naturalsize(size)}, {len(part.samples):,} people"

    def sheets(self) -> str:
        parts = [local.list_sheet(sheet) for sheet in read_params(local.SOURCE, local.Params).sheets]
        return f"{sum(len(part.samples) for part in parts):,} samples" if parts else "not used"

    def disk(self) -> str:
        free = shutil.disk_usage(self.project.root).free
        if free < self.needed_bytes:
            raise PancanError(
                f"{naturalsize(free)} is free, and a first cycle needs about {naturalsize(self.needed_bytes)}"
            )
        return f"{naturalsize(free)} free; a first cycle needs about {naturalsize(self.needed_bytes)}"

    def gpu(self) -> str:
        probe = "import tensorflow as tf; print(len(tf.config.list_physical_devices('GPU')))"
        done = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True, check=False)
        if done.returncode:
            raise PancanError(f"TensorFlow does not load: {done.stderr.strip()[-200:]}")
        if count := int(done.stdout.split()[-1]):
            return f"TensorFlow sees {count}"
        required = os.environ.get("PANCAN_REQUIRE_GPU", "0") != "0"
        raise (
            PancanError("None, and PANCAN_REQUIRE_GPU is set")
            if required
            else Caution("None; training will use the CPU")
        )


def _finding(name: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding(name, "ok", check())
    except (PancanError, OSError) as error:
        return Finding(name, "warning" if isinstance(error, Caution) else "failed", str(error))


def examine(project: Project) -> list[Finding]:
    doctor = Doctor(project)
    impatient = {"PANCAN_ATTEMPTS": "2", "PANCAN_TIMEOUT_SECONDS": "30"}
    with chdir(project.root), patch.dict(os.environ, impatient | dict(os.environ)):
        if (first := _finding("params", doctor.params)).status == "failed":
            return [first]
        accessions = read_params(geo_series.SOURCE, geo_series.Params).accessions
        checks: dict[str, Callable[[], str]] = {
            "store": doctor.writing,
            "bucket versioning": doctor.versioning,
            "GDC betas": partial(doctor.gdc_files, gdc_betas),
            "GDC MAFs": partial(doctor.gdc_files, gdc_mafs),
            "GDC clinical data": doctor.gdc_clinical,
            "GEO manifest": doctor.manifest,
            **{
                f"GEO {accession}": partial(doctor.series, accession, series)
                for accession, series in accessions.items()
            },
            "E-utilities": doctor.discovery,
            "IGSR": doctor.genotypes,
            "local sheets": doctor.sheets,
            "disk": doctor.disk,
            "GPU": doctor.gpu,
        }
        return [first, *(_finding(name, check) for name, check in checks.items())]
