"""Reading samples out of the lake."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from pipelines.features.probes import ProbeMatrix
from pipelines.features.variants import Variants
from pipelines.lake import betas, mutations

READ_AHEAD = 32


def read_probe_matrix(shards: Sequence[Path], wanted: pa.Array) -> ProbeMatrix:
    read_probes = cache(betas.read_probes)

    def samples() -> Iterator[tuple[pa.Array, np.ndarray]]:
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            for start in range(0, len(shards), READ_AHEAD):
                paths = shards[start : start + READ_AHEAD]
                for path, (probes_file, values) in zip(paths, pool.map(betas.read_betas, paths), strict=True):
                    yield read_probes(path.with_name(probes_file)), values

    return ProbeMatrix.gather(wanted, len(shards), samples())


def read_variants(samples: pd.DataFrame) -> Variants:
    """Samples may share a key: files without rows can be the same bytes."""
    pieces = []
    for shard, own in samples.reset_index(drop=True).groupby("shard"):
        names = pa.table(
            {"key": pa.array(own["key"], pa.string()), "row": pa.array(own.index.astype("str"), pa.string())}
        )
        pieces.append(mutations.read_rows(Path(str(shard)), list(own["key"])).join(names, "key"))
    rows = pa.concat_tables(pieces)
    return Variants.gather(list(map(str, range(len(samples)))), rows["row"], rows)
