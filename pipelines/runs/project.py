"""A workspace as a cycle sees it: its code and params, and its store."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from pipelines.errors import PancanError
from pipelines.store import Store, open_store


def copy_entry(source: Path, target: Path) -> None:
    if source.is_dir():
        shutil.copytree(source, target, ignore=shutil.ignore_patterns("__pycache__", "_template"), dirs_exist_ok=True)
    else:
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(source, target)


@dataclass(frozen=True)
class Project:
    root: Path

    @classmethod
    def find(cls, start: Path | None = None) -> Self:
        start = (start or Path()).resolve()
        for folder in (start, *start.parents):
            if (folder / "dvc.yaml").is_file() and (folder / "params.yaml").is_file():
                return cls(folder)
        raise PancanError(f"{start} is not in a workspace; make one with `pancan init DIR`, then `cd DIR`")

    def place(self, variable: str, default: str) -> str:
        """A folder or URL from the environment. A relative one starts at the workspace, wherever a task runs."""
        value = os.environ.get(variable) or default
        return value if "://" in value else str(self.root / value)

    @cached_property
    def store(self) -> Store:
        return open_store(self.place("PANCAN_STORE", "store"))

    def git(self, *arguments: str) -> str | None:
        """Its output, or None where it fails, as it does outside a repository."""
        if not shutil.which("git"):
            return None
        done = subprocess.run(["git", *arguments], cwd=self.root, capture_output=True, text=True, check=False)
        return None if done.returncode else done.stdout.strip()


def find_store() -> Store:
    """For commands that only read models, and need no workspace where PANCAN_STORE is set."""
    try:
        return Project.find().store
    except PancanError:
        if url := os.environ.get("PANCAN_STORE"):
            return open_store(url)
        raise
