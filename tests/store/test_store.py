from concurrent.futures import ThreadPoolExecutor

import pytest

from pipelines.errors import PancanError
from pipelines.runs.doctor import Doctor
from pipelines.runs.project import Project
from pipelines.store import open_store


def test_objects_round_trip(store, tmp_path):
    (tmp_path / "file").write_bytes(b"from a file")
    store.put("a/one", b"1")
    store.upload("a/b/two", tmp_path / "file")
    store.put("ab", b"not under a/")
    store.download("a/b/two", tmp_path / "deep/copy")
    assert (tmp_path / "deep/copy").read_bytes() == b"from a file"
    assert store.keys("a") == ["a/b/two", "a/one"]
    store.clear("a")
    assert (store.keys("a"), store.read("a/one"), store.get("ab")) == ([], None, b"not under a/")


def test_a_missing_object_is_named(store, tmp_path):
    with pytest.raises(PancanError, match="no/such"):
        store.download("no/such", tmp_path / "copy")
    assert not (tmp_path / "copy").exists()


def test_a_swap_needs_the_current_tag(store):
    assert store.swap("head", b"1", None)
    assert not store.swap("head", b"2", None)
    _, tag = store.read("head")
    assert store.swap("head", b"3", tag)
    assert not store.swap("head", b"4", tag)
    assert store.get("head") == b"3"


def test_racing_updates_lose_nothing(store):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: store.update("head", lambda head: head.update({str(number): 1})), range(24)))
    assert len(store.document("head")) == 24


def test_a_key_cannot_leave_a_folder_store(tmp_path):
    with pytest.raises(PancanError, match="not a key"):
        open_store(str(tmp_path / "store")).put("../outside", b"")


def test_the_doctor_wants_a_versioned_bucket(s3_store, monkeypatch, tmp_path):
    monkeypatch.setenv("PANCAN_STORE", s3_store.url())
    doctor = Doctor(Project(tmp_path))
    assert (doctor.versioning(), "honours conditional writes" in doctor.writing()) == ("on", True)
    s3_store.client.put_bucket_versioning(Bucket=s3_store.bucket, VersioningConfiguration={"Status": "Suspended"})
    with pytest.raises(PancanError, match="keeps no versions"):
        doctor.versioning()
