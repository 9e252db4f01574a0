"""A cohort on disk: `training/` is all that a model learns from, and `heldout/` all that only evaluation sees."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from pipelines.features.canonical import read_tsv, write_tsv
from pipelines.features.cluster_means import ClusterMeans
from pipelines.features.probes import ProbeMatrix
from pipelines.features.variants import Variants

FEATURES = Path("data/features")
Inputs = ProbeMatrix | Variants


def training_folder(cohort: str) -> Path:
    return FEATURES / cohort / "training"


def heldout_folder(cohort: str) -> Path:
    return FEATURES / cohort / "heldout"


def write_training_samples(cohort: str, samples: pd.DataFrame) -> None:
    write_tsv(training_folder(cohort) / "samples.tsv", samples[["patient", "label", "split"]])


def read_training_samples(cohort: str) -> pd.DataFrame:
    return read_tsv(training_folder(cohort) / "samples.tsv").to_pandas()


def read_training_variants(*cohorts: str) -> tuple[pd.DataFrame, Variants]:
    samples = [read_training_samples(cohort) for cohort in cohorts]
    tables = [read_tsv(training_folder(cohort) / "mutations.tsv") for cohort in cohorts]
    variants = [Variants(len(rows), table) for rows, table in zip(samples, tables, strict=True)]
    return pd.concat(samples, ignore_index=True), Variants.concat(variants)


def read_training_means(cohort: str) -> tuple[pd.DataFrame, ClusterMeans, np.ndarray]:
    """The samples, training ones first; the frozen probes; and samples by clusters."""
    samples, folder = read_training_samples(cohort), training_folder(cohort)
    values = np.fromfile(folder / "means.f32", "<f4").reshape(len(samples), -1)
    return samples, ClusterMeans(read_tsv(folder / "probes.tsv")), values


def write_heldout(cohort: str, samples: pd.DataFrame, inputs: Inputs) -> None:
    folder = heldout_folder(cohort)
    folder.mkdir(parents=True, exist_ok=True)
    samples.to_parquet(folder / "samples.parquet", compression="zstd", index=False)
    if isinstance(inputs, ProbeMatrix):
        inputs.save(folder)
    else:
        pq.write_table(inputs.table.combine_chunks(), folder / "mutations.parquet", compression="zstd")


def read_heldout(cohorts: Sequence[str], root: Path = Path()) -> tuple[pd.DataFrame, Inputs]:
    folders = [root / heldout_folder(cohort) for cohort in cohorts]
    samples = [pd.read_parquet(folder / "samples.parquet") for folder in folders]
    if (folders[0] / "values.npy").exists():
        return samples[0], ProbeMatrix.load(folders[0])
    tables = [pq.read_table(folder / "mutations.parquet") for folder in folders]
    variants = [Variants(len(rows), table) for rows, table in zip(samples, tables, strict=True)]
    return pd.concat(samples, ignore_index=True), Variants.concat(variants)
