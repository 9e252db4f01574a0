"""Where each source's outputs are, and the small JSON files among them."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pipelines.errors import PancanError
from pipelines.stage.params import load_yaml
from pipelines.store import replacing, to_json

CATALOG, LAKE, SUMMARY, VALIDATED = (Path("data", name) for name in ("catalog", "lake", "summary", "validated"))


def digest(*parts: Any) -> str:
    return hashlib.md5(to_json(parts), usedforsecurity=False).hexdigest()


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def write_json(path: Path, document: Any) -> None:
    with replacing(path) as partial:
        partial.write_bytes(to_json(document))


def open_persisted(folder: Path) -> Path:
    """Make a `persist` output's folder, unless dvc.lock says that it has contents which only need pulling."""
    lock = Path("dvc.lock")
    if not folder.exists() and lock.exists():
        stages = (load_yaml(lock) or {}).get("stages", {})
        for name, stage in stages.items():
            if any(out["path"] == folder.as_posix() and out.get("nfiles") for out in stage.get("outs", [])):
                raise PancanError(
                    f"{folder} is in dvc.lock but not here. Get it with `dvc pull {name}`, or leave it out with "
                    f"`dvc repro --allow-missing`. To fetch it from its source again, first run `mkdir -p {folder}`"
                )
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def keep_only(folder: Path, names: Iterable[str]) -> None:
    """Remove what the catalog no longer calls for, and what a killed writer left."""
    wanted = set(names)
    for path in folder.iterdir():
        if path.name not in wanted:
            path.unlink()
