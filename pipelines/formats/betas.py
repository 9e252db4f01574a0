"""Methylation values in memory, and the GDC's own two-column files."""

import os
import tempfile
import weakref
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from pipelines.errors import InputError


@dataclass(eq=False)
class BetaTable:
    """Betas of many samples, spilled to disk in blocks of probes, so that memory holds one block or one sample."""

    samples: list[str]
    _probes: list[pa.Array] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._spill = tempfile.TemporaryFile()  # noqa: SIM115 - lives as long as the table
        weakref.finalize(self, self._spill.close)

    @property
    def probes(self) -> pa.Array:
        return pa.chunked_array(self._probes, pa.string()).combine_chunks()

    def add_probes(self, probes: pa.Array, values: np.ndarray | None = None) -> None:
        """Start a block. Its values, samples by probes, come here or sample by sample through `add_values`."""
        self._probes.append(probes)
        if values is not None:
            self.add_values(values)

    def add_values(self, values: np.ndarray) -> None:
        self._spill.write(np.ascontiguousarray(values, np.float32).data)
        self._spill.flush()

    def values(self, sample: int) -> np.ndarray:
        """One float32 per probe; NaN where it was not measured."""
        pieces, start = [], 0
        for block in self._probes:
            size = 4 * len(block)
            pieces.append(os.pread(self._spill.fileno(), size, start + sample * size))
            start += size * len(self.samples)
        return np.frombuffer(b"".join(pieces), np.float32)


def read_sesame(data: bytes) -> tuple[pa.Array, np.ndarray]:
    """Probe ids and float32 betas of a GDC `level3betas.txt`, in the file's order. Ranges are validation's to judge."""
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(data),
            # Files are parsed side by side, which keeps every core busier than splitting each of them would.
            arrow_csv.ReadOptions(column_names=["probe", "beta"], use_threads=False),
            arrow_csv.ParseOptions(delimiter="\t", quote_char=False),
            arrow_csv.ConvertOptions(column_types={"probe": pa.string(), "beta": pa.float32()}, null_values=["NA"]),
        )
    except pa.ArrowInvalid as error:
        raise InputError(f"not two columns of probe and beta: {str(error)[:200]}") from error
    return table["probe"].combine_chunks(), table["beta"].to_numpy()
