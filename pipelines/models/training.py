"""The loop that all models share: early stopping, curves, and checkpoints that let another worker go on."""

import json
import math
import os
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pipelines.errors import PancanError
from pipelines.stage.notes import Progress, say
from pipelines.stage.scratch import Scratch

CURVES = Path("curves")
Curve = list[dict[str, float]]


@dataclass(frozen=True)
class EarlyStopping:
    """Training ends `patience` epochs after the best one, and `variables` go back to what they were then."""

    variables: Sequence[Any]
    patience: int
    validation_samples: int

    def epochs_since_best(self, curve: Curve) -> int:
        """The best epoch is the most accurate, with a unit of loss counted as ten wrong samples.

        That hardly matters for hundreds of samples. With a dozen, accuracy alone would keep a lucky first epoch.
        """
        merits = [one["validation_accuracy"] * self.validation_samples - 10 * one["validation_loss"] for one in curve]
        return len(curve) - 1 - int(np.argmax(merits)) if curve else 0


@dataclass(frozen=True)
class Learner:
    run_epoch: Callable[[np.random.Generator], dict[str, float]]
    """Returns `loss`, `validation_loss` and `validation_accuracy`. Its randomness is the generator's or in `state`."""
    state: Sequence[Any]
    """Every variable that an epoch changes, the optimiser's too."""
    stopping: EarlyStopping | None = None


@dataclass
class _Checkpoint:
    path: Path
    scratch: Scratch
    curve: Curve = field(default_factory=list)
    best: list[np.ndarray] = field(default_factory=list)

    def save(self, state: Sequence[Any]) -> None:
        np.savez(self.path, np.array(json.dumps(self.curve)), *(variable.numpy() for variable in state), *self.best)
        self.scratch.keep(self.path)

    def resume(self, state: Sequence[Any]) -> None:
        if self.scratch.restore(self.path):
            with np.load(self.path) as saved:
                curve, *arrays = (saved[f"arr_{position}"] for position in range(len(saved)))
            for variable, array in zip(state, arrays, strict=False):
                variable.assign(array)
            self.curve, self.best = json.loads(curve.item()), arrays[len(state) :]
            say(f"Resuming after epoch {len(self.curve)}")


def fit(what: str, learner: Learner, *, seed: int, epochs: int) -> Curve:
    """A run that resumes ends with the same weights as one that was never stopped."""
    stopping, interval = learner.stopping, float(os.environ.get("PANCAN_CHECKPOINT_SECONDS", "300"))
    with tempfile.TemporaryDirectory() as folder:
        run = _Checkpoint(Path(folder, f"{what}-{os.environ.get('PANCAN_INPUTS', '')}.npz"), Scratch())
        run.resume(learner.state)
        progress, saved = Progress(f"Training {what}", epochs), time.monotonic()
        progress.done = len(run.curve)
        while len(run.curve) < epochs and not (stopping and stopping.epochs_since_best(run.curve) >= stopping.patience):
            figures = {
                name: float(value)
                for name, value in learner.run_epoch(np.random.default_rng([seed, len(run.curve)])).items()
            }
            if not all(map(math.isfinite, figures.values())):
                raise PancanError(
                    f"{what}: the loss is not finite in epoch {len(run.curve) + 1}; lower its learning rate"
                )
            run.curve.append({"epoch": len(run.curve) + 1, **figures})
            if stopping and not stopping.epochs_since_best(run.curve):
                run.best = [variable.numpy() for variable in stopping.variables]
            progress.advance(1, f"epochs, validation accuracy {figures['validation_accuracy']:.1%}")
            if run.scratch.available and time.monotonic() - saved >= interval:
                run.save(learner.state)
                saved = time.monotonic()
    for variable, value in zip(stopping.variables if stopping else [], run.best, strict=True):
        variable.assign(value)
    return run.curve


def write_curve(name: str, curve: Curve) -> None:
    CURVES.mkdir(exist_ok=True)
    pd.DataFrame(curve).to_csv(CURVES / f"{name}.csv", index=False, float_format="%.5g")


def validation_figures(logits: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    shifted = logits - logits.max(axis=1, keepdims=True)
    losses = np.log(np.exp(shifted).sum(axis=1)) - shifted[np.arange(len(truth)), truth]
    return {"validation_loss": losses.mean(), "validation_accuracy": (logits.argmax(axis=1) == truth).mean()}
