"""The shape of dvc.yaml before params fill it in: all that a DAG needs, read without DVC."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipelines.stage.params import load_yaml

INGEST = "ingest"


def overlaps(one: str, other: str) -> bool:
    return one == other or one.startswith(f"{other}/") or other.startswith(f"{one}/")


def output_paths(definition: dict[str, Any]) -> list[str]:
    listed = (entry for kind in ("outs", "metrics", "plots") for entry in definition.get(kind, []))
    return [entry if isinstance(entry, str) else next(iter(entry)) for entry in listed]


def dag_of(meta: dict[str, Any]) -> str:
    return INGEST if "source" in meta else meta.get("dag", "")


@dataclass(frozen=True)
class Group:
    """A stage, or all the stages of one `foreach`."""

    name: str
    description: str
    meta: dict[str, Any]
    repeats: bool
    upstream: list[str]


def read_groups(root: Path) -> dict[str, Group]:
    """In the order of dvc.yaml, which must list a stage after those that it reads."""
    listed = load_yaml(root / "dvc.yaml")["stages"]
    definitions = {name: stage.get("do", stage) for name, stage in listed.items()}

    def shapes(paths: list[str]) -> list[str]:
        return [re.sub(r"\$\{.*?\}", "*", path) for path in paths]

    outputs = {name: shapes(output_paths(definition)) for name, definition in definitions.items()}
    groups = {}
    for name, definition in definitions.items():
        needs = shapes(definition.get("deps", []))
        upstream = [
            other for other, paths in outputs.items() if any(overlaps(need, path) for need in needs for path in paths)
        ]
        groups[name] = Group(
            name, definition.get("desc", ""), definition.get("meta", {}), "foreach" in listed[name], upstream
        )
    return groups


def sources_of(groups: dict[str, Group]) -> list[str]:
    return list(dict.fromkeys(group.meta["source"] for group in groups.values() if "source" in group.meta))


def training_dags(groups: dict[str, Group]) -> dict[str, list[str]]:
    """Each training DAG, with the sources that it reads."""
    dags: dict[str, dict[str, None]] = {}
    for group in groups.values():
        if "dag" in group.meta:
            sources = (groups[name].meta.get("source") for name in group.upstream)
            dags.setdefault(group.meta["dag"], {}).update(dict.fromkeys(filter(None, sources)))
    return {dag: list(sources) for dag, sources in dags.items()}
