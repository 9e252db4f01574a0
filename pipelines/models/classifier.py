"""A trained model with its own preprocessing, calibration and reasons to make no call."""

import importlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from pipelines.errors import PancanError
from pipelines.features.encoding import Encoded, Encodes
from pipelines.models.network import Architecture, Network

MODELS = Path("models")
NOT_DETECTED, DETECTED = "not detected", "signal detected"
UNSURE, UNFAMILIAR = "the model is not confident enough", "it is unlike the training data"


class Limits(BaseModel):
    """Where calls stop. All were set on training and validation patients."""

    model_config = ConfigDict(frozen=True)

    confidence: float
    evidence: float
    size: float
    """Of the encoded input."""
    distance: float
    """Of the latent vector from the centre of the predicted class."""


class Card(BaseModel):
    """model.json"""

    model_config = ConfigDict(frozen=True)

    format: Literal[1] = 1
    name: str
    simulated: bool
    encoder: str = Field(pattern=r"^\w+$")
    architecture: Architecture
    labels: list[str]
    detects: list[str] = []
    """For a binary model, the tumour types that it tells from controls."""
    control_coverage: float | None = None
    training_counts: dict[str, int]
    temperature: float
    limits: Limits


@dataclass(frozen=True)
class Scores:
    encoded: Encoded
    probabilities: np.ndarray
    latent: np.ndarray
    reasons: np.ndarray
    """Why there is no call; empty where there is one."""


def softmax(logits: np.ndarray) -> np.ndarray:
    powers = np.exp(logits - logits.max(axis=1, keepdims=True), dtype=np.float64)
    return powers / powers.sum(axis=1, keepdims=True)


def input_sizes(matrix: Any) -> np.ndarray:
    squares = np.einsum("ij,ij->i", matrix, matrix) if isinstance(matrix, np.ndarray) else (matrix * matrix).sum(axis=1)
    return np.sqrt(squares)


def distances(latent: np.ndarray, centres: np.ndarray, classes: np.ndarray) -> np.ndarray:
    return np.linalg.norm(latent - centres[classes], axis=1)


@dataclass(frozen=True)
class Classifier:
    card: Card
    encoder: Encodes
    network: Network
    centres: np.ndarray

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            card = Card.model_validate_json((folder / "model.json").read_bytes())
            encoder = importlib.import_module(f"pipelines.features.{card.encoder}").Encoder.load(folder)
        except (ValidationError, ModuleNotFoundError) as error:
            raise PancanError(f"The model in {folder} was written by a newer pancan; upgrade to use it") from error
        return cls(card, encoder, Network.load(folder, card.architecture), np.load(folder / "centres.npy"))

    def score(self, inputs: Any) -> Scores:
        return self.score_encoded(self.encoder.encode(inputs))

    def score_encoded(self, encoded: Encoded) -> Scores:
        logits, latent = self.network.run(encoded.matrix)
        probabilities, limits = softmax(logits / self.card.temperature), self.card.limits
        lacking = encoded.evidence < limits.evidence
        if self.card.detects:  # no hit is an answer here, whatever the network's bias says
            signal = np.where(lacking, np.minimum(probabilities[:, 1], 0.49), probabilities[:, 1])
            probabilities = np.column_stack([1 - signal, signal])
        far = distances(latent, self.centres, probabilities.argmax(axis=1)) > limits.distance
        causes = [
            lacking,
            far | (input_sizes(encoded.matrix) > limits.size),
            probabilities.max(axis=1) < limits.confidence,
        ]
        reasons = np.select(causes, ["" if self.card.detects else self.encoder.lacking, UNFAMILIAR, UNSURE], "")
        return Scores(encoded, probabilities, latent, reasons)

    def explain(self, matrix: Any, classes: np.ndarray, count: int, *, pooled: bool = False) -> list[list[str]]:
        """The features that speak most for each sample's class, or for all of them together.

        A dense feature is centred on training, so either side of it can be the evidence, and the side is named.
        """
        weights, names = self.network.contributions(matrix, classes), self.encoder.names
        if pooled:
            weights, matrix = (
                weights.mean(axis=0, keepdims=True),
                matrix.mean(axis=0, keepdims=True) if isinstance(matrix, np.ndarray) else matrix,
            )
        found = []
        for row, own in enumerate(weights):
            strongest = np.argpartition(-own, min(count, len(own)) - 1)[:count]
            ordered = [at for at in strongest[np.lexsort((strongest, -own[strongest]))] if own[at] > 0]
            sides = (
                [": high" if matrix[row, at] > 0 else ": low" for at in ordered]
                if isinstance(matrix, np.ndarray)
                else [""] * len(ordered)
            )
            found.append([names[at] + side for at, side in zip(ordered, sides, strict=True)])
        return found
