"""Laying out a workspace. It holds its own copy of the code, so that the code DVC hashes is the code that runs."""

import shutil
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

import pipelines
from pipelines.errors import PancanError
from pipelines.runs.project import Project, copy_entry
from pipelines.stage.params import load_yaml

PACKAGE = Path(pipelines.__file__).parent
TEMPLATE = PACKAGE / "_template" if (PACKAGE / "_template").is_dir() else PACKAGE.parent
OWN_FILES = ["clusters", "expectations"]
"""A team edits these, like its params, so an update only adds what is missing."""
CODE = [".dvcignore", "dags", "dvc.yaml", "pipelines", "plugins"]
REPLACED_WHOLE = {"accessions", "binary_models"}


def _overlay(params: Any, changes: dict[str, Any]) -> None:
    for key, value in changes.items():
        if isinstance(value, dict) and isinstance(params.get(key), dict) and key not in REPLACED_WHOLE:
            _overlay(params[key], value)
        else:
            params[key] = value


def _profile_params(profile: str) -> Any:
    """`profile` is a name in profiles/, or the path of such a file. One may extend another."""
    if profile == "demo":
        return YAML().load(TEMPLATE / "params.yaml")
    path = Path(profile) if profile.endswith((".yaml", ".yml")) else TEMPLATE / "profiles" / f"{profile}.yaml"
    if not path.is_file():
        names = sorted(path.stem for path in (TEMPLATE / "profiles").glob("*.yaml"))
        raise PancanError(f"There is no profile {profile}; choose demo, {', '.join(names)} or a .yaml file of your own")
    load_yaml(path)
    changes = YAML().load(path)
    params = _profile_params(changes.pop("extends", "demo"))
    _overlay(params, changes)
    return params


def _commit(project: Project, message: str, paths: list[str]) -> None:
    author = (
        [] if project.git("config", "user.email") else ["-c", "user.name=pancan", "-c", "user.email=pancan@localhost"]
    )
    project.git("add", "--", *paths)
    if (
        project.git("status", "--porcelain", "--", *paths)
        and project.git(*author, "commit", "-m", message, "--", *paths) is None
    ):
        raise PancanError(f"git could not commit in {project.root}; run `git commit` there to see why")


def _copy_code(root: Path) -> None:
    for name in CODE:
        shutil.rmtree(root / name, ignore_errors=True)
        copy_entry(PACKAGE if name == "pipelines" else TEMPLATE / name, root / name)
    for path in (path for name in OWN_FILES for path in (TEMPLATE / name).iterdir()):
        if not (target := root / path.relative_to(TEMPLATE)).exists():
            copy_entry(path, target)


def create_workspace(root: Path, profile: str) -> None:
    params = _profile_params(profile)
    if root.exists() and (not root.is_dir() or any(root.iterdir())):
        raise PancanError(f"{root} is not an empty folder. To bring a workspace's code up to date, add --update")
    if not shutil.which("git"):
        raise PancanError("A workspace is a git repository; install git")
    _copy_code(root)
    for name in (".gitignore", ".dvc/config"):
        copy_entry(TEMPLATE / name, root / name)
    (root / ".dvc/.gitignore").write_text("/config.local\n/tmp\n/cache\n")
    params.ca.comment = None
    params.yaml_set_start_comment(f"Everything that changes results, from the profile {Path(profile).stem}.\n\n")
    writer = YAML()
    writer.width = 120
    writer.indent(mapping=2, sequence=4, offset=2)
    writer.dump(params, root / "params.yaml")
    project = Project(root.resolve())
    project.git("init", "--initial-branch=main")
    _commit(project, f"Lay out a pancan workspace ({Path(profile).stem})", ["."])


def update_workspace(root: Path) -> None:
    """Replace the code with the installed version's. Params and data stay, and git keeps the code as it was."""
    project = Project(root.resolve())
    if project.root == TEMPLATE or (project.root / "pipelines").resolve() == PACKAGE.resolve():
        raise PancanError(f"{root} holds the installed code itself, so there is nothing to update it from")
    edited = project.git("status", "--porcelain", "--", *CODE)
    if edited is None or edited:
        raise PancanError(
            f"{root} has code that git does not hold; commit or discard it first. {' '.join((edited or '').split())}"
        )
    _copy_code(project.root)
    _commit(project, "Update pancan's code", CODE)
