"""A dry run: list every source and say what a cycle would do. It downloads no data and writes nothing to the store."""

import json
from typing import Any

from humanize import naturalsize

from pipelines.errors import PancanError
from pipelines.lake.layout import CATALOG
from pipelines.runs.cycle import training_dags
from pipelines.runs.execute import prepared, reproduce
from pipelines.runs.graph import INGEST
from pipelines.runs.project import Project
from pipelines.runs.remote import object_key, outputs
from pipelines.runs.run import Options, Run, read_heads
from pipelines.runs.stages import Stage


def _sizes(catalog: dict[str, Any]) -> dict[str, int]:
    return {
        file.get("md5") or file["id"] + file["revision"]: file["size"]
        for name, files in catalog.items()
        if name.endswith(".files.json")
        for file in files
    }


def _compare(run: Run, stage: Stage, head: dict[str, Any]) -> dict[str, Any]:
    with prepared(run, stage, run.planner()) as repo:
        reproduce(repo, stage.name)
        listed = {path.as_posix(): json.loads(path.read_bytes()) for path in (CATALOG / stage.meta["source"]).iterdir()}
    files = run.remote.files(
        outputs({name: entry for name, entry in head.get("lock", {}).items() if name == stage.name})
    )
    accepted = {path: json.loads(run.store.get(object_key(md5))) for path, md5 in files.items()}
    before, now = _sizes(accepted), _sizes(listed)
    new = now.keys() - before.keys()
    return {
        "changed": listed != accepted,
        "new_files": len(new),
        "new_bytes": sum(now[key] for key in new),
        "gone_files": len(before.keys() - now.keys()),
    }


def preview(project: Project, options: Options) -> dict[str, Any]:
    """`outcome` is what the cycle would end in if all went well."""
    run, heads = Run.draft(project, INGEST, options), read_heads(project.store)
    sources, problems = {}, []
    for stage in (stage for stage in run.stages.values() if stage.meta.get("lists")):
        try:
            sources[stage.meta["source"]] = _compare(run, stage, heads.get(stage.meta["source"], {}))
        except PancanError as error:
            problems.append(f"{stage.meta['source']}: {error}")
    # A source may also change through its params or code, with the same listing.
    planner = Run(project, run.plan | {"forced": []}).planner()
    stale = {
        run.stages[name].meta["source"]
        for name in run.wanted
        if not run.stages[name].meta.get("lists") and planner.status(name) == "due"
    }
    changed = stale | {source for source, one in sources.items() if one["changed"]}
    may_train = []
    for draft in (Run.draft(project, dag, options, run.plan) for dag in training_dags(run)):
        owed, upstream = draft.owed(), draft.planner().with_upstream
        for model, stage in draft.models.items():
            if model in owed or any(
                draft.stages[name].meta.get("source") in changed for name in upstream([stage.name])
            ):
                may_train.append(model)
    outcome = "failed" if problems else "published" if changed or may_train else "unchanged"
    return {
        "dry_run": True,
        "outcome": outcome,
        "downloaded_files": 0,
        "trained": [],
        "sources": sources,
        "may_train": may_train,
        "problems": problems,
    }


def as_text(found: dict[str, Any]) -> str:
    lines = ["Dry run: nothing was downloaded, trained or published."]
    for source, one in found["sources"].items():
        change = f"{one['new_files']:,} new files ({naturalsize(one['new_bytes'])}), {one['gone_files']:,} gone"
        lines.append(f"{source}: {change if one['changed'] else 'listed as before'}")
    lines.append(f"A cycle may train {', '.join(found['may_train']) or 'nothing'}.")
    return "\n".join(lines + [f"Problem: {problem}" for problem in found["problems"]])
