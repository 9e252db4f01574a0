"""Airflow's REST API, as an operator's script would use it."""

import requests

from tests.stack.processes import wait_for


class Airflow:
    def __init__(self, url, password):
        self.url, self.password, self.session = url, password, requests.Session()
        token = wait_for(
            "a login", lambda: requests.post(f"{url}/auth/token", json={"username": "admin", "password": password})
        )
        self.session.headers["Authorization"] = f"Bearer {token.json()['access_token']}"

    def call(self, method, path, **options):
        reply = self.session.request(method, f"{self.url}/api/v2/{path}", timeout=60, **options)
        reply.raise_for_status()
        return reply.json()

    def runs(self, dag):
        return self.call("GET", f"dags/{dag}/dagRuns", params={"order_by": "id"})["dag_runs"]

    def trigger(self, dag, **conf):
        self.call("POST", f"dags/{dag}/dagRuns", json={"logical_date": None, "conf": conf})

    def finished(self, dag, number, seconds=420):
        """The tasks of the DAG's nth run, counted from 1, once it has ended. A mapped task is named `task@item`."""

        def ended():
            runs = self.runs(dag)
            return len(runs) >= number and runs[number - 1]["state"] in ("success", "failed") and runs[number - 1]

        run = wait_for(f"run {number} of {dag}", ended, seconds, pause=2)
        tasks = self.call("GET", f"dags/{dag}/dagRuns/{run['dag_run_id']}/taskInstances", params={"limit": 100})[
            "task_instances"
        ]
        return {
            task["task_id"] + (f"@{task['rendered_map_index']}" if task["map_index"] >= 0 else ""): task
            for task in tasks
        }
