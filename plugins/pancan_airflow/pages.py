"""The Models page, and the reports that it links to. Every route needs Airflow's login."""

import mimetypes
import re
from datetime import UTC, datetime
from typing import Any

from airflow.api_fastapi.core_api.security import requires_access_dag
from fastapi import Depends, FastAPI, HTTPException
from fastapi.responses import HTMLResponse, Response

from pancan_airflow.settings import OVERDUE, ROOT
from pipelines.errors import PancanError
from pipelines.runs.project import Project

SHOWN = re.compile(r"models/[\w-]+/evaluations/\w+/[\w.]+|runs/[\w-]+/(\w+\.html|notes/[\w@-]+/data_docs/[\w./-]+)")
INERT = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
SANDBOX = "sandbox allow-scripts"  # Data Docs run scripts from elsewhere, which must not act as the user

app = FastAPI(dependencies=[Depends(requires_access_dag("GET", param_dag_id="ingest"))], openapi_url=None)


def _trend(versions: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Points in a 220 by 44 box. The scale spans five points of accuracy at least, so that noise looks like noise."""
    values = [one["metrics"]["accuracy"] for one in versions]
    middle, span = (max(values) + min(values)) / 2, max(max(values) - min(values), 0.05)
    step = 204 / max(len(values) - 1, 1)
    return [
        one | {"x": round(8 + step * at), "y": round(22 - 32 * (values[at] - middle) / span)}
        for at, one in enumerate(versions)
    ]


@app.get("/", response_class=HTMLResponse)
def models_page() -> str:
    from pipelines.evaluation.pages import render
    from pipelines.registry.index import Index, describe, model_names
    from pipelines.runs.run import read_heads

    store, models = Project(ROOT).store, []
    try:
        for index in (Index.read(store, name) for name in model_names(store)):
            versions = [
                describe(store, index, entry) | {"folder": entry["evaluations"][-1]["folder"]}
                for entry in index.versions
            ]
            champion = next((one for one in versions if one["champion"]), None)
            models.append({"name": index.name, "champion": champion, "versions": _trend(versions), "index": index})
        heads = [
            head | {"age": datetime.now(UTC) - datetime.fromisoformat(head["checked"])}
            for head in read_heads(store).values()
        ]
    except PancanError as error:
        raise HTTPException(503, str(error)) from error
    simulated = any(head["simulated"] for head in heads)
    return render("models.html", models=models, heads=heads, overdue=OVERDUE, simulated=simulated)


@app.get("/files/{key:path}")
def stored_page(key: str) -> Response:
    found = Project(ROOT).store.read(key) if SHOWN.fullmatch(key) and ".." not in key.split("/") else None
    if found is None:
        raise HTTPException(404, "The store has no such report")
    headers = {
        "Content-Security-Policy": SANDBOX if "/data_docs/" in key else INERT,
        "X-Content-Type-Options": "nosniff",
    }
    return Response(found[0], media_type=mimetypes.guess_type(key)[0] or "application/octet-stream", headers=headers)
