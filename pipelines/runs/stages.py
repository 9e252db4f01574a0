"""The stages of dvc.yaml with params filled in and code hashed, as DVC itself resolves them."""

import logging
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipelines.errors import PancanError
from pipelines.runs.graph import overlaps


@dataclass(frozen=True)
class Stage:
    name: str
    cmd: str
    meta: dict[str, Any]
    params: dict[str, dict[str, Any]]
    code: dict[str, str]
    """The md5 of each dependency that no stage writes."""
    inputs: list[str]
    """The dependencies that stages write."""
    producers: list[str]
    outs: list[str]
    persisted: list[str]

    @property
    def group(self) -> str:
        return self.name.partition("@")[0]

    @property
    def model(self) -> str | None:
        """For an evaluation that is published, the model's name."""
        return self.outs[0].split("/")[1] if self.meta.get("publishes") else None


@contextmanager
def open_dvc(root: Path, **config: Any) -> Iterator[Any]:
    """A quiet DVC repository, with `root` as the working folder. Its failures become ours."""
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    logging.getLogger("dvc").setLevel(logging.CRITICAL)
    try:
        with chdir(root), Repo(str(root), config=config) as repo:
            yield repo
    except DvcException as error:
        causes = [error, *filter(None, [error.__cause__])]
        raise PancanError("DVC: " + " ".join(": ".join(map(str, causes)).split())) from error


def resolve_stages(root: Path) -> dict[str, Stage]:
    with open_dvc(root) as repo:
        listed = [stage for stage in repo.index.stages if stage.cmd and (stage.meta or {}).keys() & {"source", "dag"}]
        outs = {stage.addressing: [out.def_path for out in stage.outs] for stage in listed}
        hashes: dict[str, str] = {}
        stages = {}
        for stage in listed:
            code, inputs, producers = {}, [], dict[str, None]()
            for dep in (dep for dep in stage.deps if dep not in stage.params):
                if makers := [
                    name for name, paths in outs.items() if any(overlaps(dep.def_path, path) for path in paths)
                ]:
                    inputs.append(dep.def_path)
                    producers |= dict.fromkeys(makers)
                elif not dep.exists:
                    raise PancanError(f"Stage {stage.addressing} depends on {dep.def_path}, which is not there")
                else:
                    dep.hash_name = "md5"
                    code[dep.def_path] = hashes[dep.def_path] = hashes.get(dep.def_path) or dep.get_hash().value
            params = {dep.def_path: dep.read_params() for dep in stage.params}
            persisted = [out.def_path for out in stage.outs if out.persist]
            name = stage.addressing
            stages[name] = Stage(
                name, stage.cmd, dict(stage.meta), params, code, inputs, list(producers), outs[name], persisted
            )
        return stages
