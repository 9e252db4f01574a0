"""What a stage says about one execution: progress, counts, release numbers, why it failed.

Notes are no DVC output, so they may hold times and release numbers. A cycle keeps them with its run record.
"""

import json
import os
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from humanize import naturalsize

from pipelines.errors import PancanError
from pipelines.store import to_json

PROGRESS_SECONDS = 5


def notes_folder(stage: str | None = None) -> Path:
    return Path("notes") / (stage or os.environ.get("DVC_STAGE", "stage"))


def read_facts(folder: Path) -> dict[str, Any]:
    path = folder / "facts.json"
    return json.loads(path.read_bytes()) if path.exists() else {}


def note(**facts: Any) -> None:
    folder = notes_folder()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "facts.json").write_bytes(to_json(read_facts(folder) | facts))


def warn(message: str, **facts: Any) -> None:
    """Something that did not stop the stage, but belongs in the run's summary."""
    say(f"Warning: {message}")
    note(warnings=[*read_facts(notes_folder()).get("warnings", []), message], **facts)


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def files_and_size(count: int, size: float) -> str:
    return f"{count:,} file{'s' * (count != 1)} ({naturalsize(size)})"


class Progress:
    """A line every few seconds, which reads as well in a task's log as in a terminal."""

    def __init__(self, what: str, total: int) -> None:
        self.what, self.total, self.done = what, total, 0
        self._said = time.monotonic()

    def advance(self, count: int = 1, detail: str = "") -> None:
        self.done += count
        if time.monotonic() - self._said >= PROGRESS_SECONDS:
            self._said = time.monotonic()
            say(f"{self.what}: {self.done:,} of {self.total:,} {detail}".rstrip())


def run_as_stage(*commands: Callable[..., None]) -> NoReturn:
    """Call the command that the first argument names with the rest. A failure that a person can act on is one line."""
    by_name = {command.__name__: command for command in commands}
    if len(sys.argv) < 2 or sys.argv[1] not in by_name:
        sys.exit(f"Error: name one of the stage commands {', '.join(by_name)}, as dvc.yaml does")
    shutil.rmtree(notes_folder(), ignore_errors=True)
    status = 0
    try:
        by_name[sys.argv[1]](*sys.argv[2:])
    except PancanError as error:
        note(error=str(error), error_type=type(error).__name__)
        say(f"Error: {error}")
        status = 1
    sys.stdout.flush()
    os._exit(status)  # every output is closed, and unloading TensorFlow or Great Expectations takes seconds
