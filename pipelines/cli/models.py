"""Commands that list published models and move their champions."""

from typing import Any

import click

from pipelines.cli.output import json_option, print_json, print_table

MOVES = {
    "promote": "Make a version the champion.",
    "rollback": "Go back to the previous champion, or to a named version.",
    "pin": "Keep the champion, or a named version, from being replaced.",
    "unpin": "Let the gate replace the champion again.",
}


@click.group()
def models() -> None:
    """List, promote, roll back and pin published models."""


def print_versions(versions: list[dict[str, Any]]) -> None:
    rows = (
        (
            f"{one['name']}@{one['version']}",
            "pinned champion" if one["pinned"] else "champion" if one["champion"] else "",
            f"{one['metrics']['accuracy']:.1%}{' (simulated)' * one['simulated']}",
            one["published"][:10],
            one["report"],
        )
        for one in versions
    )
    print_table(["model", "", "accuracy", "published", "report"], rows)


@models.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List every published version."""
    from pipelines.registry.index import list_versions
    from pipelines.runs.project import find_store

    (print_json if as_json else print_versions)(list_versions(find_store()))


@models.command()
@click.argument("model", metavar="MODEL[@VERSION]")
@json_option
def show(model: str, as_json: bool) -> None:
    """Show a version's metrics and lineage, and the model's audit trail."""
    from pipelines.registry.bundle import read_lineage
    from pipelines.registry.index import Index, describe, parse_reference
    from pipelines.runs.project import find_store

    store, (name, number) = find_store(), parse_reference(model)
    index = Index.read(store, name)
    entry = index.entry(number or index.champion or max((one["version"] for one in index.versions), default=None))
    found, lineage = describe(store, index, entry), read_lineage(store, entry, model)
    if as_json:
        return print_json(found | {"lineage": lineage, "audit": index.audit})
    print_versions([found])
    click.echo("".join(f"\nThe gate objected: {objection}" for objection in found["objections"]))
    facts = {"run": lineage["run"], "code": lineage["code"]} | {
        source: " ".join(one.values()) for source, one in lineage["datasets"].items()
    }
    print_table(
        ["", ""],
        ((name, "not measured" if value is None else value) for name, value in (found["metrics"] | facts).items()),
    )
    click.echo()
    titles = ["at", "action", "version", "who", "why"]
    return print_table(titles, ([event[title] for title in titles] for event in index.audit), wrap_at=60)


def _add_move(action: Any, description: str) -> None:
    @models.command(action, help=description)
    @click.argument("model", metavar="MODEL@VERSION" if action == "promote" else "MODEL[@VERSION]")
    @click.option("--reason", required=True, help="Kept in the audit trail with your user name.")
    def move(model: str, reason: str) -> None:
        from pipelines.registry.champion import move_champion
        from pipelines.registry.index import current_user, parse_reference
        from pipelines.runs.project import find_store

        name, number = parse_reference(model)
        champion = move_champion(find_store(), action, name, number, who=current_user(), why=reason)
        click.echo(f"The champion is {name}@{champion}{', pinned' * (action == 'pin')}.")


for action, description in MOVES.items():
    _add_move(action, description)
