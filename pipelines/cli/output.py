"""What commands print. JSON goes to standard output, and progress to standard error."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import click

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def print_json(document: Any) -> None:
    click.echo(json.dumps(document, indent=2, allow_nan=False))


def printable(text: Any) -> str:
    """A name from a file must not steer the terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in str(text))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[Any]], wrap_at: int | None = None) -> None:
    from tabulate import tabulate

    cells = [[printable(cell) for cell in row] for row in rows]
    click.echo(tabulate(cells, headers, disable_numparse=True, maxcolwidths=wrap_at if cells else None))
