"""Accepting a validated release: compare it with the last one, publish it as a dataset, and move the source's head."""

import io
from typing import Any

from pipelines.errors import DataRejectedError, PancanError
from pipelines.lake.layout import VALIDATED, digest
from pipelines.registry.index import now
from pipelines.runs.remote import Lock, object_key, outputs
from pipelines.runs.run import FORMAT, Run, head_key
from pipelines.stage.notes import say
from pipelines.stage.params import parse_params
from pipelines.store import Store, to_json


def dataset_key(source: str, version: str, name: str = "samples.parquet") -> str:
    return f"datasets/{source}/{version}/{name}"


def read_samples(store: Store, key: str) -> Any:
    import pandas as pd

    return pd.read_parquet(io.BytesIO(store.get(key)))


def _publish_dataset(run: Run, source: str, version: str, samples: Any, lock: Lock) -> None:
    """samples.parquet says where each sample's values are, so that a dataset can be read without DVC or this code."""
    if run.store.read(dataset_key(source, version, "dataset.json")):
        return
    objects = {path: object_key(md5) for path, md5 in run.remote.files(outputs(lock)).items()}
    located = {
        f"{column}_object": samples[column].map(objects).fillna("").astype("str") for column in ("shard", "probes_file")
    }
    run.store.put(dataset_key(source, version), samples.assign(**located).to_parquet(compression="zstd", index=False))
    described = {"format": FORMAT, "source": source, "version": version, "run": run.id, "lock": lock}
    run.store.put(dataset_key(source, version, "dataset.json"), to_json(described))


def _weigh(run: Run, source: str, head: dict[str, Any], samples: Any, result: dict[str, Any]) -> Any:
    from pipelines.validation.changes import AcceptParams, compare_releases

    last = read_samples(run.store, dataset_key(source, head["version"])) if head else samples.iloc[:0]
    changes = compare_releases(last, samples, parse_params(run.plan["params"], "accept", AcceptParams))
    result["changes"] = changes.counts.sum().to_dict()
    result["warnings"] += [
        f"{row.part}: its {row.measure} has drifted" for row in changes.drift.itertuples() if row.drifted
    ]
    shrinkage = "; ".join(changes.shrinkage)
    if shrinkage and source in run.options.accept_shrinkage:
        result["warnings"].append(f"{run.options.who} accepted a shrinkage: {shrinkage}")
    elif shrinkage:
        advice = f"If that is real, run again with `--accept-shrinkage {source}`, or that option of the ingest DAG"
        result |= {"outcome": "data-rejected", "problem": f"{shrinkage}. {advice}"}
    return changes


def _accept(run: Run, source: str, result: dict[str, Any], lock: Lock, candidates: list[dict[str, Any]]) -> Any:
    head, simulated = run.store.document(head_key(source)), parse_params(run.plan["params"], "simulated", bool)
    if simulated and head and not head["simulated"]:
        raise PancanError(
            f"This store holds real {source} data, which simulated data must not replace; use another PANCAN_STORE"
        )
    validated = run.remote.files(
        {path: md5 for path, md5 in outputs(lock).items() if path == (VALIDATED / source).as_posix()}
    )
    version, changes = digest(validated)[:12], None
    result |= {"version": version, "outcome": "unchanged" if head.get("version") == version else "published"}
    result["candidates"] = [one for one in candidates if one["accession"] not in head.get("reviewed", [])]
    if result["outcome"] == "published":
        samples = read_samples(run.store, object_key(validated[(VALIDATED / source / "samples.parquet").as_posix()]))
        changes = _weigh(run, source, head, samples, result)
        if result["outcome"] == "data-rejected":
            return changes
        _publish_dataset(run, source, version, samples, lock)
    elif head["run"] == run.id:  # this task is being tried again after it moved the head
        result["outcome"] = "published"

    def move(current: dict[str, Any]) -> None:
        if current.get("version") not in (head.get("version"), version):
            raise PancanError(f"Another run accepted a {source} dataset while this one was comparing; run again")
        if current.get("version") != version:
            current.update(accepted=now(), run=run.id, history=[*current.get("history", []), version])
        reviewed = sorted({*current.get("reviewed", []), *(one["accession"] for one in candidates)})
        current.update(format=FORMAT, source=source, version=version, simulated=simulated, lock=lock, reviewed=reviewed)
        current.update(release=result["release"], checked=now(), samples=dataset_key(source, version))

    run.store.update(head_key(source), move)
    return changes


def accept(run: Run, source: str) -> dict[str, Any]:
    """Say how the source fared in this run, and write its release summary. Raises unless its head is now current."""
    planner, results = run.planner(), run.state()["stages"]
    names = [name for name, stage in run.stages.items() if stage.meta.get("source") == source]
    facts = {name: results[name] for name in names if name in results}
    result: dict[str, Any] = {
        "release": next((one["release"] for one in facts.values() if "release" in one), ""),
        "warnings": [warning for one in facts.values() for warning in one.get("warnings", [])],
        "data_docs": next(
            (run.key(f"notes/{name}/{one['data_docs']}") for name, one in facts.items() if "data_docs" in one), None
        ),
        "quarantined": {
            sample: reason for one in facts.values() for sample, reason in one.get("quarantined", {}).items()
        },
        "candidates": [],
    }
    changes = None
    if unfinished := [name for name in names if planner.status(name) == "due"]:
        rejected = any(facts.get(name, {}).get("status") == "rejected" for name in unfinished)
        problems = (facts.get(name, {}).get("error", f"{name} did not finish; its log has more") for name in unfinished)
        result |= {"outcome": "data-rejected" if rejected else "failed", "problem": " ".join(dict.fromkeys(problems))}
    else:
        try:
            candidates = [series for one in facts.values() for series in one.get("candidates", [])]
            changes = _accept(run, source, result, {name: planner.lock[name] for name in names}, candidates)
        except PancanError as error:
            result |= {"outcome": "failed", "problem": str(error)}

    if result["outcome"] != "unchanged" or result["warnings"] or result["candidates"]:
        from pipelines.runs.release_page import release_page

        result["summary"] = run.key(f"{source}.html")
        run.store.put(result["summary"], release_page(run, source, result, changes).encode())
    del result["quarantined"]
    run.report(sources={source: result})
    say(f"{source}: {result['outcome']}")
    if "problem" in result:
        raise (DataRejectedError if result["outcome"] == "data-rejected" else PancanError)(
            f"{source}: {result['problem']}"
        )
    return result
