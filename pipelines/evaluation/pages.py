"""Self-contained HTML pages. Templates escape everything, so text from the data stays text."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any

import jinja2

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Table:
    columns: list[str]
    rows: list[list[str]]
    numeric: list[bool]
    shades: list[list[float]] | None = None
    """For a matrix: how dark each cell after the first column is, from 0 to 1."""

    @classmethod
    def of(cls, frame: "pd.DataFrame", plain: Sequence[str] = ()) -> "Table":
        """Fractions are shown as percentages, except in the `plain` columns."""

        def show(column: str, value: Any) -> str:
            if isinstance(value, float):
                return "\N{EN DASH}" if value != value else f"{value:,.4g}" if column in plain else f"{value:.1%}"
            return (
                ("yes" if value else "no")
                if isinstance(value, bool)
                else f"{value:,}"
                if isinstance(value, int)
                else str(value)
            )

        rows = [[show(column, value) for column, value in row.items()] for row in frame.to_dict("records")]
        return cls(list(map(str, frame.columns)), rows, [kind.kind in "iuf" for kind in frame.dtypes])

    @classmethod
    def matrix(cls, counts: "pd.DataFrame", corner: str, shades: "pd.DataFrame") -> "Table":
        rows = [[str(name), *(f"{count:,}" if count else "" for count in row)] for name, row in counts.iterrows()]
        return cls(
            [corner, *map(str, counts.columns)],
            rows,
            [False] + [True] * counts.shape[1],
            shades.fillna(0).to_numpy().tolist(),
        )


@dataclass(frozen=True)
class Figure:
    description: str
    uri: str
    wide: bool = False


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    tables: Sequence[Table] = field(default_factory=tuple)
    figures: Sequence[Figure] = field(default_factory=tuple)


@cache
def _environment() -> jinja2.Environment:
    loader = jinja2.PackageLoader("pipelines.evaluation")
    return jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(**values)
