"""A team's sample sheet: one row for each sample in its files."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from pipelines.errors import InputError
from pipelines.formats.beta_table import Scale
from pipelines.formats.sites import Build, parse_build
from pipelines.formats.text import MISSING, cells, find_row, lines, open_bytes

MAX_SHEET_BYTES = 64 << 20
_lower = BeforeValidator(str.lower)


class SheetRow(BaseModel):
    """Further columns are kept as the sample's attributes."""

    model_config = ConfigDict(frozen=True, extra="allow")

    file: Annotated[str, BeforeValidator(lambda text: text.replace("\\", "/"))]
    label: Annotated[str, BeforeValidator(lambda text: text.upper().removeprefix("TCGA-")), Field(pattern=r"^[\w-]+$")]
    sample: str | None = None
    patient: str | None = None
    role: Annotated[Literal["evaluation", "training"], _lower] = "evaluation"
    kind: Annotated[Literal["primary", "normal", "metastatic", "recurrent", "other"], _lower] = "primary"
    group: str = ""
    build: Annotated[Build, BeforeValidator(parse_build)] | None = None
    values: Annotated[Scale, _lower] = "beta"
    stage: Annotated[str, BeforeValidator(lambda text: re.sub(r"^(STAGE\s*)?(IV|I+).*", r"\2", text.upper()))] = ""
    sex: Annotated[str, BeforeValidator(lambda text: {"f": "female", "m": "male"}.get(text.lower(), text.lower()))] = ""
    age: Annotated[float, BeforeValidator(lambda text: text.replace(",", ".")), Field(allow_inf_nan=False)] | None = (
        None
    )
    hospital: str = ""


def read_sheet(path: Path) -> list[SheetRow]:
    with open_bytes(path, MAX_SHEET_BYTES) as stream:
        header = find_row(stream, lambda row: {"file", "label"} <= {cell.lower() for cell in row})
        if header is None:
            raise InputError("a sample sheet needs the columns `file` and `label`")
        titles, rows = [title.lower() for title in header.cells], []
        for number, line in enumerate(lines(stream), len(header.preamble) + 2):
            split = cells(line, header.delimiter)
            if any(split[len(titles) :]):
                raise InputError(f"line {number} has more cells than the header")
            given: dict[str, Any] = {
                title: cell for title, cell in zip(titles, split, strict=False) if title and cell not in MISSING
            }
            try:
                rows += [SheetRow(**given)] if given and not line.startswith(b"#") else []
            except ValidationError as error:
                fault = error.errors()[0]
                raise InputError(f"line {number}, column {fault['loc'][0]}: {fault['msg']}") from None
        return rows
