"""Closing a run with its immutable record, and telling a person what a cycle did."""

from typing import Any

from pipelines.registry.index import now
from pipelines.runs.graph import INGEST
from pipelines.runs.run import Run
from pipelines.stage.notes import files_and_size
from pipelines.store import Store, to_json

OUTCOMES = ["unchanged", "published", "data-rejected", "failed"]  # each outweighs those before it
Record = dict[str, Any]


def worst(outcomes: list[str]) -> str:
    return max(outcomes, key=OUTCOMES.index, default="unchanged")


def _judge_models(run: Run, state: dict[str, Any]) -> tuple[list[str], list[str]]:
    planner, outcomes, problems = run.planner(), [], []
    for model, stage in run.models.items():
        if run.is_published(model, planner):
            outcomes.append("published" if model in state["models"] else "unchanged")
        elif lacking := run.lacking_sources(model, planner):
            problems.append(f"{model} waits for an accepted dataset of {' and '.join(lacking)}")
        else:
            tried = [state["stages"].get(name, {}) for name in planner.with_upstream([stage.name])] + [
                state["models"].get(model, {})
            ]
            outcomes.append("data-rejected" if any(one.get("status") == "rejected" for one in tried) else "failed")
            problems.append(
                f"{model}: "
                + next((one["error"] for one in tried if "error" in one), "a task did not finish; its log has more")
            )
    return outcomes, problems


def finish(run: Run) -> Record:
    """Finishing again after more was done, as when an operator clears a failed task, adds a record and changes none."""
    state, planner = run.state(), run.planner()
    if run.dag == INGEST:
        sources = {stage.meta["source"] for stage in run.stages.values() if "source" in stage.meta}
        unseen = {"outcome": "failed", "problem": "it was not accepted; the task's log has more"}
        results = {source: state["sources"].get(source, unseen) for source in sorted(sources)}
        outcomes = [result["outcome"] for result in results.values()]
        problems = [f"{source}: {result['problem']}" for source, result in results.items() if "problem" in result]
    else:
        outcomes, problems = _judge_models(run, state)
    done = {name for name, result in state["stages"].items() if result["status"] == "done"}
    trained = [
        out.removeprefix("models/")
        for name, stage in run.stages.items()
        if name in done
        for out in stage.outs
        if out.startswith("models/")
    ]
    record = {
        name: run.plan[name] for name in ("format", "id", "dag", "started", "options", "params", "code", "datasets")
    }
    record |= {name: state[name] for name in ("stages", "sources", "models")}
    record |= {"outcome": worst(outcomes), "problems": problems, "trained": trained}
    record["lock"] = {
        name: entry for name, entry in planner.lock.items() if name in run.stages and planner.status(name) == "current"
    }
    earlier = run.store.keys(f"records/{run.id}")
    if not earlier or run.store.document(earlier[-1]) | {"finished": None} != record | {"finished": None}:
        run.store.swap(f"records/{run.id}/{len(earlier) + 1:03d}.json", to_json(record | {"finished": now()}), None)
    return record


def read_records(store: Store, last: int | None = None) -> list[Record]:
    """The latest record of each run, newest first."""
    latest = {key.split("/")[1]: key for key in store.keys("records")}
    return [store.document(key) for _, key in sorted(latest.items(), reverse=True)[:last]]


def summarise(store: Store, records: list[Record]) -> dict[str, Any]:
    """One cycle: an ingest run and the training runs that followed it."""
    stages = [result for record in records for result in record["stages"].values()]
    sources = {source: result for record in records for source, result in record["sources"].items()}
    models = [result for record in records for result in record["models"].values() if "version" in result]
    return {
        "outcome": worst([record["outcome"] for record in records]),
        "runs": [record["id"] for record in records],
        "downloaded_files": sum(result["downloaded_files"] for result in stages),
        "downloaded_bytes": sum(result["downloaded_bytes"] for result in stages),
        "trained": [model for record in records for model in record["trained"]],
        "datasets": {
            source: {
                "outcome": one["outcome"],
                "changes": one.get("changes", {}),
                "summary": one.get("summary") and store.url(one["summary"]),
            }
            for source, one in sources.items()
        },
        "published": [one | {"report": store.url(one["report"])} for one in models],
        "warnings": [
            warning
            for result in stages
            for warning in result.get("warnings", [])
            if not any(warning in one["warnings"] for one in sources.values())
        ]
        + [warning for one in sources.values() for warning in one["warnings"]],
        "problems": [problem for record in records for problem in record["problems"]],
    }


def as_text(summary: dict[str, Any]) -> str:
    count = summary["downloaded_files"]
    lines = [f"Outcome: {summary['outcome']}"]
    if summary["datasets"]:
        fetched = files_and_size(count, summary["downloaded_bytes"]) if count else "nothing"
        lines.append(f"Downloaded {fetched}.")
    lines.append(f"Trained {', '.join(summary['trained']) or 'nothing'}.")
    if not summary["published"] and all(one["outcome"] != "published" for one in summary["datasets"].values()):
        lines.append("Published nothing.")
    for source, one in summary["datasets"].items():
        changes = ", ".join(
            f"{count:,} {change}"
            for change, count in one["changes"].items()
            if count and change not in ("before", "now")
        )
        if one["summary"] and (changes or one["outcome"] != "published"):
            lines += [f"{source}: {one['outcome']}{f' ({changes})' if changes else ''}", f"  {one['summary']}"]
    for one in summary["published"]:
        standing = (
            "champion"
            if one["promoted"]
            else f"not promoted. {' '.join(one['objections'])}"
            if one["is_new"]
            else "evaluated again"
        )
        figure = f"accuracy {one['accuracy']:.1%}{' on simulated data' * one['simulated']}"
        lines += [f"{one['name']}@{one['version']}: {figure}; {standing}", f"  {one['report']}"]
    warnings = summary["warnings"]
    lines += [f"Warning: {warning}" for warning in warnings[:10]] + [f"And {len(warnings) - 10} more warnings."] * (
        len(warnings) > 10
    )
    return "\n".join(lines + [f"Problem: {problem}" for problem in summary["problems"]])
