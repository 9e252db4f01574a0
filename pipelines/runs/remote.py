"""Reading the store's DVC remote, where objects lie under their md5."""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from pipelines.errors import PancanError
from pipelines.store import Store

Lock = dict[str, dict[str, Any]]
"""The `stages` of a dvc.lock."""
REMOTE = "dvc"


def object_key(md5: str) -> str:
    return f"{REMOTE}/files/md5/{md5[:2]}/{md5[2:]}"


def outputs(lock: Lock) -> dict[str, str]:
    return {out["path"]: out["md5"] for entry in lock.values() for out in entry.get("outs", [])}


def folder_hash(files: dict[str, str]) -> str:
    """DVC's hash of a folder that holds these files."""
    listing = [{"md5": md5, "relpath": path} for path, md5 in sorted(files.items())]
    return hashlib.md5(json.dumps(listing, sort_keys=True).encode(), usedforsecurity=False).hexdigest() + ".dir"


class Remote:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._listings: dict[str, dict[str, str]] = {}

    def files(self, outs: dict[str, str]) -> dict[str, str]:
        """The md5 of each file in these outputs, by its path in a workspace."""
        found = {}
        for path, md5 in outs.items():
            if not md5.endswith(".dir"):
                found[path] = md5
                continue
            if md5 not in self._listings:
                self._listings[md5] = {
                    one["relpath"]: one["md5"] for one in json.loads(self.store.get(object_key(md5)))
                }
            found |= {f"{path}/{name}": own for name, own in self._listings[md5].items()}
        return found

    def download(self, files: dict[str, str], root: Path) -> None:
        def fetch(path: str, md5: str) -> None:
            self.store.download(object_key(md5), root / path)
            with (root / path).open("rb") as file:
                if hashlib.file_digest(file, "md5").hexdigest() != md5:
                    raise PancanError(
                        f"{self.store.url(object_key(md5))} ({path}) is corrupted; restore it from the "
                        "bucket's versions"
                    )

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(fetch, files, files.values()))
