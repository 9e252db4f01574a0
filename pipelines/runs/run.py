"""One run of one DAG. Its tasks share nothing but these objects under runs/<id>/ in the store:

plan.json    what it was started with: params, stages, code version, the lock and the datasets that it builds on
state.json   what its tasks have done so far
record.json  the whole of it, written once at the end
"""

import copy
import uuid
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Self

from pipelines.errors import PancanError
from pipelines.lake.layout import digest
from pipelines.registry.index import Index, current_user, now
from pipelines.runs.graph import INGEST, dag_of
from pipelines.runs.planner import Planner
from pipelines.runs.project import Project
from pipelines.runs.remote import Lock, Remote, outputs
from pipelines.runs.stages import Stage, resolve_stages
from pipelines.store import Store, to_json

FORMAT = 1
WORK = "heads/work.json"
"""The latest entry of every stage, accepted or not. It saves repeating work, and nothing is published from it alone."""


@dataclass(frozen=True)
class Options:
    force: bool = False
    models: list[str] = field(default_factory=list)
    """Empty for all."""
    accept_shrinkage: list[str] = field(default_factory=list)
    who: str = field(default_factory=current_user)


def head_key(source: str) -> str:
    return f"heads/sources/{source}.json"


def read_heads(store: Store) -> dict[str, dict[str, Any]]:
    """Each source's last accepted dataset."""
    return {head["source"]: head for head in map(store.document, store.keys("heads/sources"))}


def describe_code(project: Project, stages: dict[str, Stage]) -> str:
    hashed = digest({path: md5 for stage in stages.values() for path, md5 in stage.code.items()})[:12]
    commit = project.git("rev-parse", "--short=12", "HEAD")
    return f"{hashed} at commit {commit}" if commit else hashed


def make_plan(project: Project) -> dict[str, Any]:
    from pipelines.runs.params import check_params

    check_params(project.root)
    stages = resolve_stages(project.root)
    return {
        "params": (project.root / "params.yaml").read_text("utf-8"),
        "code": describe_code(project, stages),
        "stages": [asdict(stage) for stage in stages.values()],
    }


class Run:
    def __init__(self, project: Project, plan: dict[str, Any]) -> None:
        self.project, self.store, self.plan = project, project.store, plan
        self.id: str = plan["id"]
        self.dag: str = plan["dag"]
        self.options = Options(**plan["options"])
        self.stages = {stage["name"]: Stage(**stage) for stage in plan["stages"]}
        self.remote = Remote(self.store)

    @classmethod
    def draft(cls, project: Project, dag: str, options: Options, plan: dict[str, Any] | None = None) -> Self:
        """A run that would start now. `plan` lends another run's params and stages."""
        plan = {name: (plan or (plan := make_plan(project)))[name] for name in ("params", "code", "stages")}
        stages = {stage["name"]: Stage(**stage) for stage in plan["stages"]}
        known = {
            "model": {stage.model for stage in stages.values()},
            "source": {stage.meta.get("source") for stage in stages.values()},
        }
        for kind, named in (("model", options.models), ("source", options.accept_shrinkage)):
            if unknown := set(named) - known[kind]:
                raise PancanError(
                    f"There is no {kind} {min(unknown)}, only {', '.join(sorted(filter(None, known[kind])))}"
                )

        work, heads = project.store.document(WORK), read_heads(project.store)
        lock = {name: own["entry"] for name, own in work.items() if name in stages}
        forced = [name for name, stage in stages.items() if options.force and stage.meta.get("queue") == "gpu"]
        if dag == INGEST:
            forced = [
                name for name, stage in stages.items() if stage.meta.get("lists") or work.get(name, {}).get("retry")
            ]
        else:  # training rests on accepted data only
            lock = {name: entry for name, entry in lock.items() if "source" not in stages[name].meta}
            lock |= {name: entry for head in heads.values() for name, entry in head["lock"].items()}
        plan |= {
            "format": FORMAT,
            "id": f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{dag}-{uuid.uuid4().hex[:6]}",
            "dag": dag,
            "started": now(),
            "options": asdict(options),
            "lock": lock,
            "forced": forced,
            "datasets": {
                source: {"version": head["version"], "release": head["release"]} for source, head in heads.items()
            },
        }
        return cls(project, copy.deepcopy(plan))

    @classmethod
    def open(cls, project: Project, run_id: str) -> Self:
        if not (plan := project.store.document(f"runs/{run_id}/plan.json")):
            raise PancanError(f"The store has no run {run_id}. Do all workers have the same PANCAN_STORE?")
        return cls(project, plan)

    def start(self) -> Self:
        self.store.put(self.key("plan.json"), to_json(self.plan))
        return self

    def key(self, name: str) -> str:
        return f"runs/{self.id}/{name}"

    def state(self) -> dict[str, dict[str, Any]]:
        return {"entries": {}, "stages": {}, "sources": {}, "models": {}} | self.store.document(self.key("state.json"))

    def report(self, **sections: dict[str, Any]) -> None:
        def merge(state: dict[str, Any]) -> None:
            for section, items in sections.items():
                state.setdefault(section, {}).update(items)

        self.store.update(self.key("state.json"), merge)

    def planner(self) -> Planner:
        done: Lock = self.state()["entries"]
        pinned = [name for name, stage in self.stages.items() if "source" in stage.meta and self.dag != INGEST]
        forced = set(self.plan["forced"]) - done.keys()
        return Planner(self.stages, self.plan["lock"] | done, self.remote, pinned=pinned, forced=forced)

    @cached_property
    def models(self) -> dict[str, Stage]:
        """Those that this run is to publish, each with its evaluation stage."""
        own = {stage.model: stage for stage in self.stages.values() if stage.model and dag_of(stage.meta) == self.dag}
        return {model: stage for model, stage in own.items() if model in self.options.models or not self.options.models}

    @cached_property
    def wanted(self) -> list[str]:
        """The stages that this run may execute."""
        names = (
            list(self.stages)
            if self.dag == INGEST
            else self.planner().with_upstream([stage.name for stage in self.models.values()])
        )
        return [name for name in names if dag_of(self.stages[name].meta) == self.dag]

    def due(self, group: str) -> list[str]:
        planner = self.planner()
        return [name for name in self.wanted if self.stages[name].group == group and planner.status(name) == "due"]

    def is_published(self, model: str, planner: Planner) -> bool:
        """Whether the registry holds the evaluation that follows from the current inputs."""
        if planner.status(self.models[model].name) != "current":
            return False
        current = evaluation_id(planner, self.models[model])
        return any(entry["evaluations"][-1]["id"] == current for entry in Index.read(self.store, model).versions)

    def to_publish(self) -> list[str]:
        planner = self.planner()
        evaluated = (model for model, stage in self.models.items() if planner.status(stage.name) == "current")
        return [model for model in evaluated if not self.is_published(model, planner)]

    def lacking_sources(self, model: str, planner: Planner) -> list[str]:
        """Those that the model reads, and of which no dataset with all that params name has been accepted."""
        needed = (self.stages[name] for name in planner.with_upstream([self.models[model].name]))
        return sorted(
            {stage.meta["source"] for stage in needed if "source" in stage.meta and stage.name not in planner.lock}
        )

    def owed(self) -> list[str]:
        """Models that can be trained and have not been published from the current inputs, whatever the reason."""
        planner = self.planner()
        return [
            model
            for model in self.models
            if not self.lacking_sources(model, planner) and not self.is_published(model, planner)
        ]


def evaluation_id(planner: Planner, stage: Stage) -> str:
    return digest(outputs({stage.name: planner.lock[stage.name]}), planner.upstream_outputs(stage))
