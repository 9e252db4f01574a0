"""Running one stage of a run: pull what it needs, run it, push what it made, and hand its lock entry on."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pipelines import errors
from pipelines.errors import DataRejectedError, PancanError, SourceError
from pipelines.lake.layout import digest
from pipelines.runs.graph import overlaps
from pipelines.runs.planner import Planner
from pipelines.runs.remote import outputs
from pipelines.runs.run import WORK, Run, head_key
from pipelines.runs.stages import Stage
from pipelines.runs.workspace import open_workspace
from pipelines.stage.notes import notes_folder, read_facts, say
from pipelines.stage.params import load_yaml


def _earlier_outputs(run: Run, stage: Stage, planner: Planner) -> dict[str, str]:
    """The files that the stage's `persist` outputs start with.

    Shards that a rejected release dropped are among them, so that the repaired one does not download them again.
    """
    locks = [planner.lock]
    if stage.persisted and "source" in stage.meta and not stage.meta.get("lists"):
        locks.insert(0, run.store.document(head_key(stage.meta["source"])).get("lock", {}))
    files: dict[str, str] = {}
    for outs in (outputs({stage.name: lock[stage.name]}) for lock in locks if stage.name in lock):
        files |= run.remote.files({path: md5 for path, md5 in outs.items() if path in stage.persisted})
    return files


@contextmanager
def prepared(run: Run, stage: Stage, planner: Planner, **environment: str) -> Iterator[Any]:
    """A workspace that holds the stage's inputs, and its own earlier outputs where they persist."""
    made = run.remote.files(planner.upstream_outputs(stage))
    inputs = {path: md5 for path, md5 in made.items() if any(overlaps(path, needed) for needed in stage.inputs)}
    refresh = {"PANCAN_REFRESH": "1"} if stage.meta.get("lists") else {}
    with open_workspace(run, stage, **refresh, **environment) as repo:
        run.remote.download(inputs | _earlier_outputs(run, stage, planner), Path())
        yield repo


def reproduce(repo: Any, name: str) -> None:
    """Raises what the stage itself raised, if it could say."""
    from dvc.exceptions import ReproductionError

    try:
        repo.reproduce(name, single_item=True, force=True, run_cache=False)
    except ReproductionError as error:
        facts = read_facts(notes_folder(name))
        if "error" in facts:
            raise getattr(errors, facts["error_type"], SourceError)(facts["error"]) from None
        # A stage that was killed, perhaps for memory, may fare better on another try.
        raise SourceError(f"{name} stopped without saying why ({error.__cause__}); its log has more") from None


def _execute(run: Run, stage: Stage, planner: Planner, facts: dict[str, Any]) -> dict[str, Any]:
    inputs = digest(planner.dependencies(stage), stage.params, stage.cmd)
    with prepared(
        run, stage, planner, PANCAN_SCRATCH=run.store.url(f"scratch/{stage.name}"), PANCAN_INPUTS=inputs
    ) as repo:
        try:
            reproduce(repo, stage.name)
        finally:
            notes = notes_folder(stage.name)
            facts.update(read_facts(notes))
            if "data_docs" in facts:
                run.store.upload_folder(run.key(f"notes/{stage.name}"), notes)
        entry: dict[str, Any] = load_yaml(Path("dvc.lock"))["stages"][stage.name]
        if not planner.matches(stage, entry):
            raise PancanError(
                f"{stage.name} ran on other code or data than run {run.id} started with. Is every worker up to date?"
            )
        try:
            repo.push([stage.name])
        except Exception as error:  # DVC passes on each filesystem's own
            raise SourceError(f"Could not push the outputs of {stage.name} to the store: {error!r}") from error
    return entry


def run_stage(run: Run, name: str) -> bool:
    """Returns whether the stage was due. Its outcome is in the run's state, whatever it is."""
    planner, started = run.planner(), time.monotonic()
    if planner.status(name) != "due":
        return False
    say(f"> {name}")
    earlier = run.state()["stages"].get(name, {})
    facts: dict[str, Any] = {}

    def result(status: str) -> dict[str, Any]:
        counts = {what: facts.get(what, 0) + earlier.get(what, 0) for what in ("downloaded_files", "downloaded_bytes")}
        return {name: facts | counts | {"status": status, "seconds": round(time.monotonic() - started, 1)}}

    try:
        entry = _execute(run, run.stages[name], planner, facts)
    except PancanError as error:
        facts["error"] = str(error)
        run.report(stages=result("rejected" if isinstance(error, DataRejectedError) else "failed"))
        raise
    # The outputs are pushed. A crash from here on repeats the stage or leaves scratch behind, and loses nothing.
    work = {
        "entry": entry,
        "retry": facts.get("retry", False),
        "facts": {key: facts[key] for key in ("device", "precision") if key in facts},
    }
    run.store.update(WORK, lambda latest: latest.update({name: work}))
    run.report(entries={name: entry}, stages=result("done"))
    run.store.clear(f"scratch/{name}")
    return True
