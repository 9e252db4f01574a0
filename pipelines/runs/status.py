"""What a store holds: releases, runs and champions."""

from typing import Any

from pipelines.registry.bundle import read_lineage, training_patients
from pipelines.registry.index import Index, describe, model_names
from pipelines.runs.accept import read_samples
from pipelines.runs.record import read_records
from pipelines.runs.run import read_heads
from pipelines.store import Store


def versions_with_withdrawn(store: Store) -> list[dict[str, Any]]:
    """Published versions that learnt from a patient of whom the accepted data now has no usable sample."""
    patients = {}
    for source, head in read_heads(store).items():
        samples = read_samples(store, head["samples"])
        patients[source] = set(samples["patient"][samples["excluded"] == ""])
    found = []
    for name in model_names(store):
        for entry in Index.read(store, name).versions:
            title = f"{name}@{entry['version']}"
            sources = read_lineage(store, entry, title)["datasets"]
            present = set().union(*(patients.get(source, ()) for source in sources))
            if gone := sorted(training_patients(store, entry["folder"], title) - present):
                found.append({"name": name, "version": entry["version"], "patients": gone})
    return found


def read_status(store: Store, runs: int = 8) -> dict[str, Any]:
    indexes = [Index.read(store, name) for name in model_names(store)]
    return {
        "store": store.url(),
        "datasets": [
            {name: head[name] for name in ("source", "version", "release", "accepted", "checked")}
            for head in read_heads(store).values()
        ],
        "runs": [
            {name: record[name] for name in ("id", "outcome", "trained", "problems")}
            for record in read_records(store, runs)
        ],
        "champions": [describe(store, index, index.entry()) for index in indexes if index.champion],
        "withdrawn": versions_with_withdrawn(store),
    }
