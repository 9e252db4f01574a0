"""The page that tells an operator what a release brought, or why it was turned away."""

from typing import Any

import pandas as pd

from pipelines.evaluation.pages import Section, Table, render
from pipelines.runs.run import Run
from pipelines.stage.params import parse_params
from pipelines.validation.changes import Changes

TITLES = {
    "published": "A new dataset is published",
    "unchanged": "The data is unchanged",
    "data-rejected": "The release is rejected; the last good dataset and models stay in place",
    "failed": "The source could not be read; the last good dataset and models stay in place",
}
SHOWN = 1000


def _listed(title: str, text: str, rows: pd.DataFrame) -> list[Section]:
    more = f" The first {SHOWN:,} of {len(rows):,} are shown." if len(rows) > SHOWN else ""
    return (
        [Section(title, text + more, [Table.of(rows.iloc[:SHOWN], plain=["median before", "median now", "p"])])]
        if len(rows)
        else []
    )


def release_page(run: Run, source: str, result: dict[str, Any], changes: Changes | None) -> str:
    readmit = "To use a quarantined sample all the same, give it a reason under validation.readmit in params.yaml."
    if changes:
        by_change = dict(list(changes.samples.groupby("change")))
        sections = _listed("Samples", "Usable samples against the last accepted release.", changes.counts.reset_index())
        sections += _listed(
            "Drift", "A two-sample Kolmogorov-Smirnov test against the last accepted release.", changes.drift
        )
        for change in ("withdrawn", "excluded", "changed", "added"):
            rows = by_change.get(change, changes.samples.iloc[:0]).drop(
                columns=["change", *["reason"] * (change == "added")]
            )
            sections += _listed(change.capitalize(), readmit * (change == "excluded"), rows)
    else:
        sections = _listed(
            "Quarantined", readmit, pd.DataFrame(result["quarantined"].items(), columns=["sample", "reason"])
        )
    candidates = pd.DataFrame(result["candidates"], columns=["accession", "published", "samples", "title"])
    sections += _listed(
        "New series to review",
        "To use one, add it with its label rules to geo_series.accessions in params.yaml.",
        candidates,
    )
    return render(
        "release.html",
        source=source,
        simulated=parse_params(run.plan["params"], "simulated", bool),
        subtitle=", ".join(
            filter(None, [result["release"], f"run {run.id}", result.get("version") and f"dataset {result['version']}"])
        ),
        outcome=TITLES[result["outcome"]],
        problem=result.get("problem"),
        data_docs=(result["data_docs"] or "").removeprefix(run.key("")),
        warnings=result["warnings"],
        sections=sections,
    )
