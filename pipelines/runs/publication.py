"""Handing a run's evaluated model to the registry, with the lineage that reproduces it."""

import platform
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.compute as pc

from pipelines.cohort.shards import read_probe_matrix
from pipelines.errors import PancanError
from pipelines.evaluation.gate import GateParams
from pipelines.features.folders import read_heldout
from pipelines.features.probes import ProbeMatrix
from pipelines.models.classifier import MODELS, Classifier
from pipelines.registry.publish import Candidate, publish
from pipelines.runs.accept import dataset_key
from pipelines.runs.planner import Planner
from pipelines.runs.remote import object_key, outputs
from pipelines.runs.run import FORMAT, WORK, Run, evaluation_id
from pipelines.runs.workspace import task_folder
from pipelines.stage.notes import say
from pipelines.stage.params import parse_params

LIBRARIES = ["pancan", "tensorflow", "keras", "numpy", "pandas", "pyarrow", "scikit-learn", "dvc"]


def _lineage(run: Run, model: str, planner: Planner) -> dict[str, Any]:
    names = planner.with_upstream([run.models[model].name])
    (training,) = (run.stages[name] for name in names if (MODELS / model).as_posix() in run.stages[name].outs)
    sources = {run.stages[name].meta.get("source") for name in names}
    datasets = {source: one for source, one in run.plan["datasets"].items() if source in sources}
    keys = [dataset_key(source, one["version"]) for source, one in datasets.items()]
    keys += map(object_key, run.remote.files(planner.upstream_outputs(training)).values())
    trained_on = run.store.document(WORK).get(training.name, {}).get("facts", {})
    series = parse_params(run.plan["params"], "geo_series.accessions", dict) if "geo_series" in sources else {}
    return {
        "format": FORMAT,
        "run": run.id,
        "code": run.plan["code"],
        "params": run.plan["params"],
        "lock": {
            name: entry
            for name, entry in planner.lock.items()
            if name in run.stages and planner.status(name) == "current"
        },
        "datasets": datasets,
        "geo_series": sorted(series),
        "s3_version_ids": {key: found for key in keys if (found := run.store.version_id(key))},
        "hardware": " in ".join(trained_on.values()),
        "libraries": {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES},
    }


def _from_whole_arrays(
    run: Run, planner: Planner, samples: pd.DataFrame, model: Classifier, folder: Path
) -> ProbeMatrix:
    """Held-out samples at the probes of a champion that reads some which today's features left out."""
    lake = run.remote.files({path: md5 for path, md5 in outputs(planner.lock).items() if path.startswith("data/lake/")})
    run.remote.download({path: lake[path] for path in {*samples["shard"], *samples["probes_file"]}}, folder)
    return read_probe_matrix([folder / shard for shard in samples["shard"]], model.encoder.means.probes)  # type: ignore[attr-defined]


def _publish(run: Run, model: str, planner: Planner) -> dict[str, Any]:
    stage = run.models[model]
    held_out = [path for path in stage.inputs if path.endswith("/heldout")]
    made = planner.upstream_outputs(stage)
    needed = {path: made[path] for path in ((MODELS / model).as_posix(), *held_out)} | outputs(
        {stage.name: planner.lock[stage.name]}
    )
    with task_folder(run) as folder:
        run.remote.download(run.remote.files(needed), folder)
        samples, inputs = read_heldout([Path(path).parent.name for path in held_out], folder)

        def inputs_for(classifier: Classifier) -> Any:
            probes = getattr(classifier.encoder, "means", None) and classifier.encoder.means.probes  # type: ignore[attr-defined]
            if isinstance(inputs, ProbeMatrix) and pc.is_in(probes, inputs.probes).false_count:
                return _from_whole_arrays(run, planner, samples, classifier, folder)
            return inputs

        identity, lineage = evaluation_id(planner, stage), _lineage(run, model, planner)
        candidate = Candidate(
            folder / MODELS / model, folder / Path(stage.outs[0]).parent, identity, lineage, samples, inputs_for
        )
        return asdict(publish(run.store, model, candidate, parse_params(run.plan["params"], "gate", GateParams)))


def publish_model(run: Run, model: str) -> dict[str, Any]:
    """Only if every stage that the model rests on is current, which is to say that each dependency has its
    producer's hash."""
    planner = run.planner()
    try:
        if planner.status(run.models[model].name) != "current":
            raise PancanError(f"{model} has no evaluation of the current inputs to publish")
        result = _publish(run, model, planner)
    except PancanError as error:
        run.report(models={model: {"error": str(error)}})
        raise
    run.report(models={model: result})
    standing = "promoted" if result["promoted"] else "not promoted" if result["is_new"] else "evaluated again"
    say(f"{model}@{result['version']}: {standing}")
    return result
