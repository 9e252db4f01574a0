"""The data steps.

Ours are the stages' own commands, and fetch over loopback HTTP even where the usual way reads a disk.
"""

import gzip
import os
import shutil
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import files
from benchmarks.cohorts import CLUSTERS
from benchmarks.cohorts import PROBES as CLUSTER_PROBES
from benchmarks.measure import measure, module, row
from pipelines.features.canonical import write_tsv
from pipelines.mirror.folder import MAF, MirrorFolder
from pipelines.runs.layout import create_workspace
from tests.faults import addresses, send_part, serving
from tests.workspaces import set_params

PROJECT = "TCGA-BRCA"
LATENCY_SECONDS, LINK_BYTES_PER_SECOND = 0.1, 20e6
AVERAGE = """
from pathlib import Path
from pipelines.cohort import methylation as m
m.extract("gdc_betas", "TCGA-BRCA")
probes = m.ProbeMatrix.load(m.PROBES / "gdc_betas/TCGA-BRCA")
m.ClusterMeans.fit(m.read_tsv(m.CLUSTERS), [probes], 0.5).average(probes)[0].tofile("means")
"""
INGEST_ONLY = """
from pipelines.runs.accept import accept
from pipelines.runs.execute import run_stage
from pipelines.runs.project import Project
from pipelines.runs.run import Options, Run
run = Run.draft(Project.find(), "ingest", Options()).start()
for name in run.wanted:
    if run.stages[name].meta["source"] == "gdc_betas":
        run_stage(run, name)
accept(run, "gdc_betas")
print(sum(stage["downloaded_bytes"] for stage in run.state()["stages"].values()))
"""


@contextmanager
def bench(changes):
    with tempfile.TemporaryDirectory() as name:
        create_workspace(root := Path(name, "workspace"), "demo")
        set_params(root, changes)
        with serving(root / "mirror") as mirror:
            yield root, MirrorFolder(root / "mirror"), mirror


def ingest(root, mirror, source, *arguments):
    shutil.rmtree(root / "data", ignore_errors=True)
    module(f"pipelines.sources.{source}", "catalog", cwd=root, **addresses(mirror))
    return module(f"pipelines.sources.{source}", "ingest", *arguments, cwd=root, **addresses(mirror))


def slow_link(request, reply, handler):
    time.sleep(LATENCY_SECONDS)
    send_part(handler, reply, 0)
    for start in range(0, len(reply.body), 1 << 20):
        time.sleep(min(1 << 20, len(reply.body) - start) / LINK_BYTES_PER_SECOND)
        handler.wfile.write(memoryview(reply.body)[start : start + (1 << 20)])


def _clusters(root, suffix):
    chosen = np.sort(np.random.default_rng(0).choice(files.PROBES, CLUSTER_PROBES, replace=False))
    numbers = np.arange(CLUSTER_PROBES) * CLUSTERS // CLUSTER_PROBES
    write_tsv(
        root / "data/clusters.tsv",
        pd.DataFrame({"probe": files.probe_ids().take(chosen), "cluster": numbers, "name": ""}),
    )
    usual = module("benchmarks.usual", "clusters", "usual.parquet", "data/clusters.tsv", "usual.f32", cwd=root)
    return row(f"clusters{suffix}", measure("python", "-c", AVERAGE, cwd=root), usual)


def betas():
    with bench({"gdc_betas.projects": [PROJECT]}) as (root, folder, mirror):
        for numbers, suffix in ((range(16), "-small"), (range(16, 100), "")):
            files.add_beta_files(folder, PROJECT, numbers)
            folder.release(1)
            mirror.fault = slow_link
            urls = [f"{mirror.url}/gdc/data/{file}" for file in folder.files]
            usual = module("benchmarks.usual", "betas_http", "usual.parquet", *urls, cwd=root)
            yield row(f"betas-http{suffix}", ingest(root, mirror, "gdc_betas", PROJECT), usual)
            mirror.fault = None
            usual, ours = (
                module("benchmarks.usual", "betas", "mirror", "usual.parquet", cwd=root),
                ingest(root, mirror, "gdc_betas", PROJECT),
            )
            size = sum(path.stat().st_size for path in root.glob("data/lake/*/*/*")) / len(urls)
            yield row(f"betas{suffix}", ours, usual, note=f"{len(urls)} files, {size / 1e6:.2f} MB per sample")
            yield _clusters(root, suffix)


def months():
    """1,000 samples in ten projects: as one stage, then as a cycle's cold ingest and its next month with 1% more."""
    projects = [f"TCGA-{letter * 3}" for letter in "ABCDEFGHIJ"]
    with bench({"gdc_betas.projects": [PROJECT]}) as (root, folder, mirror):
        files.add_beta_files(folder, PROJECT, range(1000))
        folder.release(1)
        yield row("betas-1000", ingest(root, mirror, "gdc_betas", PROJECT))
        shutil.rmtree(root / "data")
        for number, file in enumerate(folder.files.values()):
            file["cases"][0]["project"].update(project_id=projects[number % 10])
        folder.release(2)
        set_params(root, {"gdc_betas.projects": projects})
        cold = measure("python", "-c", INGEST_ONLY, cwd=root, **addresses(mirror))
        for offset, project in enumerate(projects[:3]):
            files.add_beta_files(folder, project, range(1000 + offset, 1010, 3))
        folder.release(3)
        month = measure("python", "-c", INGEST_ONLY, cwd=root, **addresses(mirror))
        yield row(
            "small-month", month, cold, note=f"{int(cold.output) / int(month.output):.0f} times fewer bytes downloaded"
        )


def mafs():
    real = [
        gzip.decompress(path.read_bytes())
        for path in sorted(Path(os.environ["REFERENCE_DATA"]).glob("gdc/files/*/*/*.gz"))
    ]
    packed = [gzip.compress(data, 6) for data in real]
    with bench({"gdc_mafs.projects": [PROJECT]}) as (root, folder, mirror):
        for numbers, suffix in ((range(len(real)), "-small"), (range(len(real), 3000), "")):
            for number in numbers:  # gzip's timestamp gives each copy its own md5
                data = packed[number % len(real)]
                folder.add_file(PROJECT, f"TCGA-B0-{number:04d}-01A", MAF, data[:4] + number.to_bytes(4) + data[8:])
            folder.release(1)
            usual = module("benchmarks.usual", "mafs", "mirror", "usual.parquet", cwd=root)
            yield row(f"mafs{suffix}", ingest(root, mirror, "gdc_mafs"), usual, note=f"{len(folder.files):,} files")


def geo():
    series = {"GSE1000": {"rules": [{"where": {"tissue": "tumour"}, "label": "BRCA"}]}}
    with bench({"geo_series.accessions": series, "geo_series.discovery_days": 0}) as (root, folder, mirror):
        for samples, suffix in ((20, "-small"), (250, "")):
            path = files.add_matrix(folder, "GSE1000", samples)
            usual = module("benchmarks.usual", "geo", path, "usual.parquet", cwd=root)
            yield row(f"geo{suffix}", ingest(root, mirror, "geo_series"), usual, note=f"{samples} samples")
