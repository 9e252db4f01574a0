"""What the DAGs and the pages agree on."""

import os
from datetime import timedelta
from pathlib import Path

from airflow.sdk import Asset

ROOT = Path(__file__).resolve().parents[2]
PREFIX = "/pancan"
GPU = "gpu"
"""The name of both the queue and the pool."""
IN_TERMINAL = "PANCAN_IN_TERMINAL"
"""Set while the DAGs run in a person's terminal and not on a worker."""
OVERDUE = timedelta(days=40)
DEFAULTS = {
    "owner": "pancan",
    "retries": 3,
    "retry_delay": timedelta(seconds=float(os.environ.get("PANCAN_RETRY_SECONDS", "300"))),
    "retry_exponential_backoff": 2,
    "execution_timeout": timedelta(hours=12),
}


def owed_asset(dag_id: str) -> Asset:
    return Asset(f"{dag_id}_owed", group="training")
