"""Commands that set up, run and look after a workspace."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pipelines.cli.output import json_option, print_json, print_table
from pipelines.errors import PancanError

if TYPE_CHECKING:
    from pipelines.runs.project import Project

EXIT_CODES = {"failed": 1, "data-rejected": 3}


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.option(
    "--profile",
    default="demo",
    show_default=True,
    help="demo (simulated), starter (2 GB), full (140 GB), or a .yaml file.",
)
@click.option("--update", is_flag=True, help="If the workspace exists, bring its code up to date and keep its params.")
def init(folder: Path, profile: str, update: bool) -> None:
    """Lay out a workspace as a git repository."""
    from pipelines.runs.layout import create_workspace, update_workspace

    if update and (folder / "dvc.yaml").exists():
        update_workspace(folder)
    else:
        create_workspace(folder, profile)
        click.echo(
            f"Made the workspace {folder}. In it, `pancan run --dry-run` says what a cycle would download.", err=True
        )


def _hand_over(root: Path, module: str, *arguments: str) -> None:
    """Become a module of the workspace's own code."""
    path = os.pathsep.join([str(root), str(root / "plugins")])
    os.execve(sys.executable, [sys.executable, "-P", "-m", module, *arguments], os.environ | {"PYTHONPATH": path})


def _own_project() -> "Project":
    """The workspace, once this process runs its code: that may have a source or model which the installed code
    lacks."""
    from pipelines.runs.project import Project

    project = Project.find()
    if (own := project.root / "pipelines/cli/workspace.py").exists() and not own.samefile(__file__):
        _hand_over(project.root, "pipelines.cli", *sys.argv[1:])
    return project


def _start_airflow(*arguments: str) -> None:
    """In a process of its own, since pipelines never imports Airflow."""
    from importlib.util import find_spec

    from pipelines.runs.project import Project

    os.chdir(root := Project.find().root)
    if not (found := find_spec("airflow")) or not found.origin:  # the workspace's airflow/ folder is no package
        raise PancanError("This needs Airflow; install pancan with its `airflow` extra")
    _hand_over(root, "pancan_airflow.local", *arguments)


@click.command()
@click.option("--dry-run", is_flag=True, help="List the sources and say what would be done.")
@click.option("--force", is_flag=True, help="Train even where nothing has changed.")
@click.option("--model", "models", multiple=True, metavar="NAME", help="Train only this model; may be repeated.")
@click.option("--accept-shrinkage", multiple=True, metavar="SOURCE", help="Accept that this source has lost samples.")
@click.option("--airflow", is_flag=True, help="Run the cycle through Airflow's DAGs.")
@json_option
def run(
    dry_run: bool, force: bool, models: tuple[str, ...], accept_shrinkage: tuple[str, ...], airflow: bool, as_json: bool
) -> None:
    """Run one monthly cycle. Exits 1 if it failed and 3 if data was rejected."""
    project = _own_project()
    import json
    from dataclasses import asdict

    from pipelines.runs import cycle, preview, record
    from pipelines.runs.run import Options

    options = Options(force, list(models), list(accept_shrinkage))
    if airflow and not dry_run:
        _start_airflow("cycle", json.dumps(asdict(options)), *["--json"] * as_json)
    summary = (preview.preview if dry_run else cycle.run_cycle)(project, options)
    report_cycle(summary, (preview if dry_run else record).as_text(summary), as_json)


def report_cycle(summary: dict, text: str, as_json: bool) -> None:
    if as_json:
        print_json(summary)
    click.echo(f"\n{text}", err=as_json)
    sys.exit(EXIT_CODES.get(summary["outcome"], 0))


@click.command()
@click.option("--port", default=8080, show_default=True, type=click.IntRange(1, 65535))
def up(port: int) -> None:
    """Run Airflow and its UI on loopback until Ctrl-C."""
    _start_airflow("up", str(port))


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Check the store, disk, GPU and each service before a real run."""
    project = _own_project()
    from dataclasses import asdict

    from pipelines.runs.doctor import examine

    findings = examine(project)
    if as_json:
        print_json([asdict(finding) for finding in findings])
    else:
        print_table(["", "check", "finding"], ((one.status, one.check, one.detail) for one in findings))
    sys.exit(any(finding.status == "failed" for finding in findings))


@click.command()
@json_option
def status(as_json: bool) -> None:
    """Show the accepted releases, the latest runs and the champions."""
    from pipelines.cli.models import print_versions
    from pipelines.runs.project import find_store
    from pipelines.runs.status import read_status

    found = read_status(find_store())
    if as_json:
        return print_json(found)
    if not found["runs"] and not found["datasets"]:
        return click.echo(f"Nothing has run against {found['store']} yet; start with `pancan run`.")
    click.echo(f"Store: {found['store']}\n")
    print_table(
        ["source", "dataset", "release", "accepted", "last checked"], (one.values() for one in found["datasets"])
    )
    click.echo()
    print_table(
        ["run", "outcome", "trained"], ((one["id"], one["outcome"], ", ".join(one["trained"])) for one in found["runs"])
    )
    for problem in found["runs"][0]["problems"] if found["runs"] else []:
        click.echo(f"Problem in the last run: {problem}")
    click.echo()
    print_versions(found["champions"])
    for one in found["withdrawn"]:
        names = ", ".join(one["patients"][:5]) + ", ..." * (len(one["patients"]) > 5)
        click.echo(
            f"{one['name']}@{one['version']} learnt from {len(one['patients'])} withdrawn or excluded patients: {names}"
        )
    return None


@click.command()
@click.argument("target", metavar="RUN|MODEL[@VERSION]")
@click.option("--all", "everything", is_flag=True, help="Pull all of the run's data, not only what training needs.")
@click.option("--force", is_flag=True, help="Overwrite uncommitted changes to params.yaml, dvc.lock and data.")
def checkout(target: str, everything: bool, force: bool) -> None:
    """Restore a run's lock, params and data. It only reads the store."""
    from pipelines.runs.checkout import check_out
    from pipelines.runs.project import Project

    click.echo("\n".join(check_out(Project.find(), target, everything=everything, force=force)))


@click.command()
@click.option(
    "--keep",
    default=6,
    show_default=True,
    type=click.IntRange(1),
    help="Versions of each model, and datasets of each source.",
)
@click.option("--dry-run", is_flag=True, help="Only say what would go.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
def clean(keep: int, dry_run: bool, yes: bool) -> None:
    """Remove old versions, and data that no kept version needs."""
    from pipelines.runs.clean import plan_cleaning
    from pipelines.runs.project import Project

    cleaning = plan_cleaning(Project.find().store, keep)
    click.echo(cleaning.describe())
    if cleaning.keys and not dry_run and (yes or click.confirm("Remove them?", abort=True)):
        cleaning.apply()
        click.echo("Removed.")


@click.command()
@click.argument("folder", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--port", default=0, type=click.IntRange(0, 65535), help="By default any free one.")
def mirror(folder: Path | None, port: int) -> None:
    """Serve a folder, or simulated data, as the GDC, GEO and IGSR on loopback."""
    import tempfile
    from contextlib import suppress

    from pipelines.mirror.launch import open_mirror

    with (
        tempfile.TemporaryDirectory() as scratch,
        open_mirror(folder or Path(scratch, "mirror"), simulated=not folder, port=port) as server,
    ):
        for service in ("gdc", "geo", "eutils", "igsr"):
            click.echo(f"export PANCAN_{service.upper()}_URL={server.url}/{service}")
        with suppress(KeyboardInterrupt):
            server.serve_forever()


COMMANDS = [init, run, up, doctor, status, checkout, clean, mirror]
