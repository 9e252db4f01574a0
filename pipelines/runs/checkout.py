"""Restoring a run in a workspace, with read-only access to the store."""

import hashlib
from typing import Any

from ruamel.yaml import YAML

from pipelines.errors import PancanError
from pipelines.registry.bundle import read_lineage
from pipelines.registry.index import Index, parse_reference
from pipelines.runs.planner import Planner
from pipelines.runs.project import Project
from pipelines.runs.record import read_records
from pipelines.runs.remote import REMOTE, Lock, Remote, folder_hash, outputs
from pipelines.runs.stages import Stage, open_dvc, resolve_stages

WRITTEN = ".dvc/tmp/checked-out"
"""Hashes of the files as the last checkout wrote them, so that the next may replace them if they were not edited."""
RECORDS_SEARCHED = 200


def _find(project: Project, target: str) -> tuple[dict[str, Any], str | None]:
    """The record or lineage, and the model if one was named."""
    if target[:1].isdigit():
        if not (keys := project.store.keys(f"records/{target}")):
            raise PancanError(f"The store has no finished run {target}; see `pancan status`")
        return project.store.document(keys[-1]), None
    name, number = parse_reference(target)
    return read_lineage(project.store, Index.read(project.store, name).entry(number), target), name


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _refuse_edits(project: Project, params: bytes) -> None:
    written = (project.root / WRITTEN).read_text().split() if (project.root / WRITTEN).exists() else []
    for path in (project.root / "params.yaml", project.root / "dvc.lock"):
        if (
            path.exists()
            and _hash(path.read_bytes()) not in (*written, _hash(params))
            and project.git("status", "--porcelain", "--", path.name) != ""
        ):
            raise PancanError(
                f"{path.name} has changes that git does not hold; commit them, or add --force to overwrite them"
            )


def _completed(project: Project, stages: dict[str, Stage], lock: Lock) -> Lock:
    """With the entries of other runs that follow from the same inputs, such as the other models of that month."""
    lock, remote = {name: entry for name, entry in lock.items() if name in stages}, Remote(project.store)
    records = read_records(project.store, RECORDS_SEARCHED) if stages.keys() - lock.keys() else []
    planner = Planner(stages, lock, remote)
    for name in planner.with_upstream(stages):
        if name not in lock and all(producer in lock for producer in stages[name].producers):
            entries = (record["lock"].get(name) for record in records)
            if fitting := next((entry for entry in entries if planner.matches(stages[name], entry)), None):
                lock[name] = fitting
    return lock


def _point_dvc_at(project: Project) -> None:
    with open_dvc(project.root) as repo, repo.config.edit("local") as config:
        config.setdefault("remote", {})["store"] = {"url": project.store.url(REMOTE)}


def _changed_code(stages: dict[str, Stage], lock: Lock) -> list[str]:
    locked = {(name, dep["path"]): dep["md5"] for name, entry in lock.items() for dep in entry["deps"]}
    return sorted({path for name in lock for path, md5 in stages[name].code.items() if locked.get((name, path)) != md5})


def _settle_folders(lock: Lock, wanted: set[str]) -> list[str]:
    """The outputs to pull, so that each dependency on a folder of per-project outputs is whole or left out.

    `dvc exp run` creates the parents of missing outputs, and takes an empty folder for a changed one even with
    --allow-missing. So a folder that is left out is locked as empty.
    """
    made, pulled = outputs(lock), set(wanted)
    for dep in (dep for entry in lock.values() for dep in entry["deps"]):
        inside = {path for path in made if path.startswith(f"{dep['path']}/")}
        if inside & wanted:
            pulled |= inside
        elif inside:
            dep.update(md5=folder_hash({}), nfiles=0, size=0)
    return sorted(pulled)


def _write_lock(project: Project, lock: Lock) -> None:
    writer = YAML(typ="safe")
    writer.default_flow_style = False
    writer.dump({"schema": "2.0", "stages": lock}, project.root / "dvc.lock")


def _restore(project: Project, found: dict[str, Any], model: str | None, everything: bool, force: bool) -> list[str]:
    stages = resolve_stages(project.root)
    lock = _completed(project, stages, found["lock"])
    planner = Planner(stages, lock, Remote(project.store))
    evaluations = [
        stage for stage in stages.values() if stage.name in lock and stage.model and model in (None, stage.model)
    ]
    needed = {path for stage in evaluations for path in (*stage.inputs, *stage.outs)}
    # What is already here belongs to another run, and would make DVC see changes.
    wanted = {path for path in outputs(lock) if everything or path in needed or (project.root / path).exists()}
    paths = _settle_folders(lock, wanted)
    _write_lock(project, lock)
    _point_dvc_at(project)
    with open_dvc(project.root) as repo:
        if paths:
            repo.pull(paths, force=force)

    lines = [f"Restored run {found.get('run', found.get('id'))} and pulled {len(paths)} outputs."]
    if changed := _changed_code(stages, lock):
        lines.append(
            f"Warning: the local code differs from that run's ({found['code']}) in {', '.join(changed)}. DVC will "
            "rerun what uses it."
        )
    flag = "" if everything else " --allow-missing"
    targets = "".join(f" {stage.name}" for stage in evaluations) if stages.keys() - lock.keys() else ""
    lines.append(
        f"  dvc repro{flag}{targets}   # {'reruns what the changed code touches' if changed else 'has nothing to do'}"
    )
    upstream = (stages[name] for name in planner.with_upstream([stage.name for stage in evaluations[:1]]))
    for section in (
        key
        for stage in upstream
        if stage.meta.get("queue") == "gpu"
        for key in stage.params["params.yaml"]
        if "." in key
    ):
        lines.append(f"  dvc exp run{flag} -S {section}.seed=1{targets}   # only trains and evaluates")
    return lines


def check_out(project: Project, target: str, *, everything: bool, force: bool) -> list[str]:
    """Returns what to tell the user. If it fails, params.yaml and dvc.lock are as they were."""
    found, model = _find(project, target)
    params = found["params"].encode()
    if not force:
        _refuse_edits(project, params)
    paths = [project.root / "params.yaml", project.root / "dvc.lock"]
    before = {path: path.read_bytes() for path in paths if path.exists()}
    try:
        paths[0].write_bytes(params)
        lines = _restore(project, found, model, everything, force)
    except BaseException:
        paths[1].unlink(missing_ok=True)
        for path, data in before.items():
            path.write_bytes(data)
        raise
    (project.root / WRITTEN).write_text("\n".join(_hash(path.read_bytes()) for path in paths))
    return lines
