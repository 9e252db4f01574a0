"""The tasks outside a run: moving a champion, and noticing a missed month."""

from datetime import UTC, datetime

from airflow.sdk import BaseOperator, Context

from pancan_airflow.notify import notify
from pancan_airflow.operators import judging_retries, started_by
from pancan_airflow.settings import OVERDUE, ROOT
from pipelines.errors import PancanError
from pipelines.runs.project import Project


class MoveChampionOperator(BaseOperator):
    def execute(self, context: Context) -> int:
        from pipelines.registry.champion import move_champion
        from pipelines.registry.index import parse_reference

        asked, who = context["params"], started_by(context)
        with judging_retries():
            name, number = parse_reference(asked["model"].strip())
            champion = move_champion(
                Project(ROOT).store, asked["action"], name, asked["version"] or number, who=who, why=asked["reason"]
            )
        notify(
            context, f"pancan {name}: {asked['action']}", f"The champion is {name}@{champion}. {who}: {asked['reason']}"
        )
        return champion


class FreshnessOperator(BaseOperator):
    def execute(self, context: Context) -> None:
        from pipelines.runs.run import read_heads

        with judging_retries():
            heads = read_heads(Project(ROOT).store).values()
            late = [head for head in heads if datetime.now(UTC) - datetime.fromisoformat(head["checked"]) > OVERDUE]
            if late:
                text = "Last found current: " + ", ".join(
                    f"{head['source']} on {head['checked'][:10]}" for head in late
                )
                notify(context, "pancan: a month was missed", f"{text}. Is the ingest DAG paused or failing?")
                raise PancanError(text)
