"""Workspaces made by `pancan init`, driven through the commands that users call."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from pipelines.runs.layout import create_workspace
from pipelines.runs.project import Project
from tests.workspaces import SMALL, set_params

BIN = Path(sys.executable).parent


@dataclass
class Shell:
    root: Path
    environment: dict = field(default_factory=dict)

    @classmethod
    def create(cls, root, environment, changes=None):
        create_workspace(root, "demo")
        set_params(root, SMALL | (changes or {}))
        shell = cls(root, dict(environment))
        for key, value in (("user.name", "test"), ("user.email", "test@localhost")):  # `dvc exp run` needs them
            shell("git", "config", key, value)
        shell.commit()
        return shell

    def commit(self):
        project = Project(self.root)
        project.git("add", ".")
        assert project.git("commit", "-m", "Set params")

    def __call__(self, *command, status=0):
        environment = os.environ | self.environment | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
        done = subprocess.run(command, cwd=self.root, env=environment, capture_output=True, text=True)
        assert done.returncode == status, done.stdout[-3000:] + done.stderr[-3000:]
        return done

    def json(self, *arguments, status=0):
        return json.loads(self("pancan", *arguments, "--json", status=status).stdout)

    def stages_run_by(self, *arguments):
        lines = self("dvc", *arguments).stdout.splitlines()
        return [line.split("'")[1] for line in lines if line.startswith("Running stage")]
