"""Checking the whole of params.yaml before a cycle starts, so that a slip does not surface hours in.

Each stage's module declares the sections that it reads in `PARAMS`, so a new source or model needs no entry here.
A `*` in a key stands for the first argument of the stage's command.
"""

import importlib
import re
from pathlib import Path
from typing import Any

from pydantic import create_model

from pipelines.errors import PancanError
from pipelines.evaluation.gate import GateParams
from pipelines.stage.params import Section, read_params
from pipelines.validation.changes import AcceptParams


def _nest(shapes: dict[str, Any]) -> Any:
    fields = {key: shape for key, shape in shapes.items() if "." not in key}
    for parent in {key.partition(".")[0] for key in shapes if "." in key}:
        fields[parent] = _nest(
            {key.partition(".")[2]: shape for key, shape in shapes.items() if key.startswith(f"{parent}.")}
        )
    return create_model("Params", __base__=Section, **fields)


def check_params(root: Path) -> None:
    shapes: dict[str, Any] = {"simulated": bool, "accept": AcceptParams, "gate": GateParams}
    for module, argument in re.findall(
        r"cmd: python -m (pipelines\.[\w.]+) \w+ ?(\w*)", (root / "dvc.yaml").read_text()
    ):
        try:
            declared = getattr(importlib.import_module(module), "PARAMS", {})
        except ModuleNotFoundError as error:
            raise PancanError(f"dvc.yaml runs {module}, which cannot be imported: {error}") from error
        shapes |= {key.replace("*", argument): shape for key, shape in declared.items()}
    read_params("", _nest(shapes), root / "params.yaml")
