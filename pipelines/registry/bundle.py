"""Immutable folders in the store, named by the SHA-256 of their own list of checksums."""

import hashlib
import json
import tempfile
from pathlib import Path
from typing import Any

from pipelines.errors import PancanError, SourceError
from pipelines.store import Store, to_json

CHECKSUMS = "checksums.json"
NAME_LENGTH = 24


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _name(checksums: bytes) -> str:
    return hashlib.sha256(checksums).hexdigest()[:NAME_LENGTH]


def upload_bundle(store: Store, prefix: str, folder: Path) -> str:
    """Returns the bundle's key. Uploading it again writes the same bytes to the same keys, or nothing."""
    checksums = to_json({path.name: _sha256(path) for path in folder.iterdir()})
    key = f"{prefix}/{_name(checksums)}"
    if store.read(f"{key}/{CHECKSUMS}") is None:
        store.upload_folder(key, folder)
        store.put(f"{key}/{CHECKSUMS}", checksums)
    return key


def download_bundle(store: Store, key: str, folder: Path, title: str, only: str | None = None) -> Path:
    """`title` names the bundle in the error that refuses a damaged one."""
    name = CHECKSUMS
    try:
        checksums = store.get(f"{key}/{name}")
        if _name(checksums) != key.rpartition("/")[2]:
            raise PancanError("it does not match the bundle's name")
        for name, expected in json.loads(checksums).items():
            if only in (None, name):
                store.download(f"{key}/{name}", folder / Path(name).name)
                if _sha256(folder / Path(name).name) != expected:
                    raise PancanError("it does not match its checksum")
    except SourceError:
        raise
    except PancanError as error:
        raise PancanError(f"{title} is corrupted and was refused: {store.url(key)}/{name}: {error}") from error
    return folder


def read_from_bundle(store: Store, key: str, name: str, title: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        return (download_bundle(store, key, Path(folder), title, name) / name).read_bytes()


def training_patients(store: Store, key: str, title: str) -> set[str]:
    """Those that a model learnt anything from, validation patients included."""
    lines = read_from_bundle(store, key, "patients.tsv", title).decode().splitlines()[1:]
    return {line.partition("\t")[0] for line in lines}


def read_lineage(store: Store, entry: dict[str, Any], title: str, evaluation: int = -1) -> dict[str, Any]:
    """Of a version's latest evaluation, or of another."""
    return json.loads(read_from_bundle(store, entry["evaluations"][evaluation]["folder"], "lineage.json", title))
