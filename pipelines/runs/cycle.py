"""One monthly cycle without Airflow. The DAGs call the same steps in the same order."""

from contextlib import suppress
from typing import Any

from pipelines.errors import PancanError
from pipelines.runs.accept import accept
from pipelines.runs.execute import run_stage
from pipelines.runs.graph import INGEST
from pipelines.runs.project import Project
from pipelines.runs.record import finish, summarise
from pipelines.runs.run import Options, Run


def training_dags(run: Run) -> list[str]:
    return list(dict.fromkeys(stage.meta["dag"] for stage in run.stages.values() if "dag" in stage.meta))


def _run_stages(run: Run, names: list[str]) -> None:
    for name in names:
        with suppress(PancanError):  # it is in the run's state, and what does not need this stage goes on
            run_stage(run, name)


def run_cycle(project: Project, options: Options) -> dict[str, Any]:
    ingest = Run.draft(project, INGEST, options).start()
    # All sources are listed, and their sizes said, before the first download.
    _run_stages(ingest, sorted(ingest.wanted, key=lambda name: not ingest.stages[name].meta.get("lists")))
    for source in dict.fromkeys(ingest.stages[name].meta["source"] for name in ingest.wanted):
        with suppress(PancanError):
            accept(ingest, source)
    records = [finish(ingest)]
    for dag in training_dags(ingest):
        if (run := Run.draft(project, dag, options, ingest.plan)).owed():
            from pipelines.runs.publication import publish_model

            _run_stages(run.start(), run.wanted)
            for model in run.to_publish():
                with suppress(PancanError):
                    publish_model(run, model)
            records.append(finish(run))
    return summarise(project.store, records)
