"""
### A missed month

Fails, and notifies, if any source has gone 40 days without being found current: because `ingest` is paused, or because
it keeps failing or rejecting that source.
"""

from datetime import UTC, datetime, timedelta

from airflow.sdk import DAG

from pancan_airflow.settings import DEFAULTS
from pancan_airflow.upkeep import FreshnessOperator

with DAG(
    "watch_schedule",
    description="Notify if a month was missed",
    doc_md=__doc__,
    schedule="0 8 * * 1",
    start_date=datetime(2026, 1, 1, tzinfo=UTC),
    catchup=False,
    is_paused_upon_creation=False,
    max_active_runs=1,
    default_args=DEFAULTS | {"execution_timeout": timedelta(minutes=10)},
    tags=["pancan"],
):
    FreshnessOperator(task_id="check_freshness")
