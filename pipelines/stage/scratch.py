"""Finished pieces of a stage that is still running, kept in the store so that another worker can go on from them."""

import os
from pathlib import Path

from pipelines.store import open_store


class Scratch:
    """Names must follow from a piece's inputs. Outside a cycle there is no scratch space, and nothing is kept."""

    def __init__(self) -> None:
        url = os.environ.get("PANCAN_SCRATCH")
        self._store = open_store(url) if url else None
        self._kept = set(self._store.keys("pieces")) if self._store else set()

    @property
    def available(self) -> bool:
        return self._store is not None

    def keep(self, path: Path) -> None:
        if self._store:
            self._store.upload(f"pieces/{path.name}", path)

    def restore(self, path: Path) -> bool:
        """Whether the piece is at `path`, after fetching it if an earlier attempt kept it."""
        if not path.exists() and self._store and f"pieces/{path.name}" in self._kept:
            self._store.download(f"pieces/{path.name}", path)
        return path.exists()

    def restore_all(self, folder: Path) -> None:
        for key in self._kept:
            self.restore(folder / key.removeprefix("pieces/"))
