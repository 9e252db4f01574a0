"""The table of samples that every source is validated into. docs/data.md describes its columns."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from pipelines.lake.catalog import Rows
from pipelines.lake.layout import VALIDATED
from pipelines.store import replacing

TEXT = [
    *("source", "part", "sample", "patient", "specimen", "label", "kind", "role", "group", "excluded"),
    *("stage", "sex", "hospital", "attributes"),
    *(
        "assay",
        "key",
        "shard",
        "probes_file",
        "file_id",
        "content",
        "batch",
        "matched_normal",
        "named_samples",
        "fault",
    ),
]
NUMBERS = [
    *(
        "age",
        "probes",
        "measured",
        "repeated_probes",
        "island_probes",
        "lowest",
        "highest",
        "mean_beta",
        "middle_share",
    ),
    *("mutations", "odd_share"),
]


def samples_frame(rows: Rows, source: str) -> pd.DataFrame:
    """Absent text is empty and absent numbers are NaN. A sample trains unless its source says otherwise."""
    frame = pd.DataFrame(rows, columns=[*TEXT, "ffpe", *NUMBERS], dtype=object).assign(source=source)
    frame = frame.fillna(dict.fromkeys(TEXT, "") | {"role": "training", "ffpe": False})
    frame = frame.astype(dict.fromkeys(TEXT, "str") | dict.fromkeys(NUMBERS, "float64") | {"ffpe": "bool"})
    return frame.sort_values(["part", "sample", "matched_normal", "key"], ignore_index=True)


def write_samples(path: Path, samples: pd.DataFrame) -> None:
    with replacing(path) as partial:
        samples.to_parquet(partial, compression="zstd", index=False)


def usable_samples(sources: Iterable[str], assay: str) -> pd.DataFrame:
    samples = pd.concat([pd.read_parquet(VALIDATED / source / "samples.parquet") for source in sources])
    return samples[(samples["excluded"] == "") & (samples["assay"] == assay)].reset_index(drop=True)
