"""What every store offers."""

import json
import random
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from pipelines.errors import PancanError

T = TypeVar("T")
SWAP_ATTEMPTS = 200


def to_json(document: Any) -> bytes:
    """The same document always gives the same bytes."""
    return (json.dumps(document, indent=1, sort_keys=True, allow_nan=False) + "\n").encode()


class Store(ABC):
    """Objects under slash-separated keys. A reader sees an object whole or not at all."""

    @abstractmethod
    def url(self, key: str = "") -> str:
        """The path or URL that a person would open."""

    @abstractmethod
    def read(self, key: str) -> tuple[bytes, str] | None:
        """The object and a tag for `swap`, or None where there is no such key."""

    @abstractmethod
    def swap(self, key: str, data: bytes, tag: str | None) -> bool:
        """Write only if the object still has this tag (None: only if there is no object)."""

    @abstractmethod
    def put(self, key: str, data: bytes) -> None: ...

    @abstractmethod
    def upload(self, key: str, path: Path) -> None: ...

    @abstractmethod
    def download(self, key: str, path: Path) -> None: ...

    @abstractmethod
    def keys(self, prefix: str) -> list[str]:
        """Every key below a folder-like prefix, sorted."""

    @abstractmethod
    def delete(self, key: str) -> None: ...

    def version_id(self, key: str) -> str | None:
        """The bucket's own id for the object as it is now, where the store keeps versions."""
        return None

    def get(self, key: str) -> bytes:
        found = self.read(key)
        if found is None:
            raise PancanError(f"The store has no {self.url(key)}")
        return found[0]

    def document(self, key: str) -> dict[str, Any]:
        """A JSON object; empty where there is none."""
        found = self.read(key)
        return json.loads(found[0]) if found else {}

    def update(self, key: str, change: Callable[[dict[str, Any]], T]) -> T:
        """Let `change` edit a JSON object in place, again on a fresh copy whenever another writer got there first."""
        for attempt in range(SWAP_ATTEMPTS):
            before, tag = self.read(key) or (to_json({}), None)
            document = json.loads(before)
            result = change(document)
            after = to_json(document)
            if after == before or self.swap(key, after, tag):
                return result
            time.sleep(random.uniform(0, min(1.0, 0.02 * (attempt + 1))))
        raise PancanError(f"{self.url(key)} changed under {SWAP_ATTEMPTS} attempts to write it")

    def upload_folder(self, prefix: str, folder: Path) -> None:
        for path in sorted(folder.rglob("*")):
            if path.is_file():
                self.upload(f"{prefix}/{path.relative_to(folder).as_posix()}", path)

    def clear(self, prefix: str) -> None:
        for key in self.keys(prefix):
            self.delete(key)
