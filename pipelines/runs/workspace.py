"""A private, throw-away copy of the project in which one stage runs."""

import json
import os
import shutil
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

from filelock import FileLock, Timeout

from pipelines.runs.project import copy_entry
from pipelines.runs.remote import REMOTE
from pipelines.runs.run import Run
from pipelines.runs.stages import Stage, open_dvc
from pipelines.stage.params import parse_params


def _tasks_folder(run: Run) -> Path:
    return Path(run.project.place("PANCAN_TASKS_DIR", "tasks"))


def _sweep(tasks: Path) -> None:
    """Remove the folders of tasks that were killed: theirs are the locks that nobody holds."""
    for held in tasks.glob("*.lock"):
        with suppress(Timeout), FileLock(held, blocking=False):
            shutil.rmtree(held.with_suffix(""), ignore_errors=True)
            held.unlink(missing_ok=True)


@contextmanager
def task_folder(run: Run) -> Iterator[Path]:
    tasks = _tasks_folder(run)
    tasks.mkdir(parents=True, exist_ok=True)
    folder = tasks / uuid.uuid4().hex
    try:
        with FileLock(folder.with_suffix(".lock")):
            _sweep(tasks)
            folder.mkdir()
            (folder / "params.yaml").write_text(run.plan["params"], "utf-8")
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        folder.with_suffix(".lock").unlink(missing_ok=True)


def _environment(run: Run) -> dict[str, str]:
    """Places that are relative to the project stay so, and `python` is the one that has pancan's libraries."""
    project = run.project
    places = {"PANCAN_LOCAL_DIR": project.place("PANCAN_LOCAL_DIR", "local")}
    if os.environ.get("PANCAN_MIRROR") or parse_params(run.plan["params"], "simulated", bool):
        # Beside the tasks' folder, which is writable even where the workspace is not.
        places["PANCAN_MIRROR"] = project.place("PANCAN_MIRROR", str(_tasks_folder(run).with_name("mirror")))
    if os.environ.get("PANCAN_CHAIN"):
        places["PANCAN_CHAIN"] = project.place("PANCAN_CHAIN", "")
    return places | {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])}


def _alone(stage: Stage) -> dict[str, Any]:
    """A dvc.yaml of this one stage. DVC parses the whole graph at every call, which with 100 stages outlasts most."""
    definition = {
        "cmd": stage.cmd,
        "deps": [*stage.inputs, *stage.code],
        "params": [{file: list(values)} for file, values in stage.params.items()],
        "outs": [{path: {"persist": path in stage.persisted}} for path in stage.outs],
    }
    item = stage.name.partition("@")[2]
    return {"stages": {stage.group: {"foreach": [item], "do": definition} if item else definition}}


@contextmanager
def open_workspace(run: Run, stage: Stage, **environment: str) -> Iterator[Any]:
    """A DVC repository, as the working folder, with the run's params and no code but what the stage declares."""
    with task_folder(run) as folder:
        for name in (".dvcignore", *stage.code):
            copy_entry(run.project.root / name, folder / name)
        (folder / "dvc.yaml").write_text(json.dumps(_alone(stage)))
        (folder / ".dvc").mkdir()
        core = {"no_scm": True, "analytics": False, "check_update": False, "site_cache_dir": str(folder / ".dvc/site")}
        config = {
            "core": core | {"remote": "store"},
            "cache": {"type": "hardlink,copy"},
            "remote": {"store": {"url": run.store.url(REMOTE)}},
        }
        with patch.dict(os.environ, _environment(run) | environment), open_dvc(folder, **config) as repo:
            yield repo
