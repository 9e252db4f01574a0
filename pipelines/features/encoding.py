"""What every model's preprocessing offers. A module of this package that is one names its class `Encoder`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self

import numpy as np


@dataclass(frozen=True)
class Encoded:
    matrix: Any
    """Samples by features, float32, dense or CSR."""
    evidence: np.ndarray
    """How much of each sample the model can use: the share of its probes measured, or the mutations that it knows."""
    coverage: np.ndarray
    """The same as a share: of the model's probes, or of the sample's mutations."""


class Encodes(Protocol):
    assay: ClassVar[str]
    lacking: ClassVar[str]
    """The reason given for a sample with too little evidence."""

    @property
    def names(self) -> list[str]: ...

    def encode(self, inputs: Any) -> Encoded: ...

    def save(self, folder: Path) -> None: ...

    @classmethod
    def load(cls, folder: Path) -> Self: ...
