"""Simulated files of full size, with the real ones' shape."""

import io
from functools import cache

import numpy as np
import pyarrow as pa
from isal import igzip
from pyarrow import csv

from pipelines.mirror.folder import BETAS

PROBES = 486_427


@cache
def probe_ids():
    return pa.array([f"cg{number * 53:08d}" for number in range(PROBES)])


def _lines(columns):
    options = csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none", null_string="NA")
    csv.write_csv(pa.table(columns, names=list(map(str, range(len(columns))))), buffer := io.BytesIO(), options)
    return buffer.getvalue()


@cache
def _sesame(seed):
    never_measured = np.random.default_rng(0).random(PROBES) < 0.14
    return _lines(
        [probe_ids(), pa.array(np.random.default_rng(seed).beta(0.45, 0.45, PROBES).round(15), mask=never_measured)]
    )


def add_beta_files(mirror, project, numbers):
    """Four arrays serve for all. The first value differs, so that each file has its own md5."""
    for number in numbers:
        data = b"cg00000000\t0.%06d\n" % number + _sesame(1 + number % 4).partition(b"\n")[2]
        mirror.add_file(project, f"TCGA-B0-{number:04d}-01A-11D-0000-05", BETAS, data)


def add_matrix(mirror, accession, samples):
    random, rows = np.random.default_rng(0), 5000
    values = _lines([pa.array(random.beta(0.45, 0.45, rows).round(7)) for _ in range(samples)]).splitlines()
    path = mirror.add_series(accession, {f"GSM{number}": {"tissue": "tumour"} for number in range(samples)}, ["TABLE"])
    head, tail = igzip.decompress(path.read_bytes()).split(b"TABLE\n")
    with igzip.open(path, "wb") as file:
        file.write(head)
        file.writelines(
            b'"%s"\t%s\n' % (probe.encode(), values[row % rows]) for row, probe in enumerate(probe_ids().to_pylist())
        )
        file.write(tail)
    return path
