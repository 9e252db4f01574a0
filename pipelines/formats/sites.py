"""One spelling for a mutation, whichever file it came from.

A site is chromosome (`1` to `22`, `X`, `Y`, `M`), position and the alleles with their shared bases trimmed, as in a
MAF: a deletion starts at its first lost base, an insertion at the base before it, and an empty allele is `-`.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.errors import InputError

Build = Literal["GRCh37", "GRCh38"]
BUILDS: dict[str, Build] = {
    **dict.fromkeys(["37", "19", "grch37", "hg19", "b37", "hs37d5", "grch37-lite"], "GRCh37"),
    **dict.fromkeys(["38", "grch38", "hg38", "b38", "hs38dh"], "GRCh38"),
}
CHROMOSOME_ALIASES = {"23": "X", "24": "Y", "25": "M", "MT": "M"}
MAX_MUTATION_BYTES = 8 << 30
MAX_MUTATIONS = 20_000_000

SCHEMA = pa.schema(
    {
        "sample": pa.string(),
        "chromosome": pa.string(),
        "position": pa.int64(),
        "ref": pa.string(),
        "alt": pa.string(),
        "gene": pa.string(),
        "effect": pa.string(),
        "protein_change": pa.string(),
        "context": pa.string(),
        "allele_fraction": pa.float32(),
    }
)


@dataclass(frozen=True)
class Mutations:
    samples: list[str]
    """Every sample of the file, those without a row too."""
    rows: pa.Table
    build: Build | None
    """None only where there are no rows."""
    dropped: int = 0
    """Records left out: failed filters, symbolic alleles, no carrier."""


def parse_build(text: str) -> Build:
    word = text.strip().lower().partition(".")[0]
    if word not in BUILDS:
        raise InputError(f"genome build {text!r} is not supported; use GRCh38 or GRCh37")
    return BUILDS[word]


def settle_build(stated: set[Build], given: Build | None, *, needed: bool) -> Build | None:
    if len(stated) > 1:
        raise InputError("it mixes GRCh37 and GRCh38; split it by build")
    if given and stated and given not in stated:
        raise InputError(f"it says {min(stated)}, but {given} was given as its build")
    if needed and not stated and not given:
        raise InputError("it does not say its genome build; give --build GRCh38 or GRCh37 (`build` in a sample sheet)")
    return given or next(iter(stated), None)


def chromosome_name(text: str) -> str:
    name = text.strip().upper().removeprefix("CHR").removesuffix(".0").lstrip("0")
    return CHROMOSOME_ALIASES.get(name, name)


def trim(position: int, ref: str, alt: str) -> tuple[int, str, str]:
    """A VCF's alleles as a site's."""
    # The right end goes first, which leaves an indel in a repeat where the caller aligned it.
    while len(ref) > 1 and len(alt) > 1 and ref[-1] == alt[-1]:
        ref, alt = ref[:-1], alt[:-1]
    while ref and alt and ref[0] == alt[0]:
        position, ref, alt = position + 1, ref[1:], alt[1:]
    if ref and alt and ref[-1] == alt[-1]:  # an indel at a contig's start is anchored on its right
        ref, alt = ref[:-1], alt[:-1]
    return position - (not ref), ref or "-", alt or "-"


def as_sites(columns: dict[str, pa.Array]) -> pa.Table:
    """Rows in SCHEMA, from columns with upper-case alleles in either spelling. Those not given are null."""
    names = columns["chromosome"].dictionary_encode()
    renamed = pa.array([chromosome_name(name) for name in names.dictionary.to_pylist()], pa.string())
    columns = columns | {"chromosome": renamed.take(names.indices)}

    position, ref, alt = columns["position"], columns["ref"], columns["alt"]
    lengths = pc.binary_length(ref).to_numpy() + pc.binary_length(alt).to_numpy()
    untrimmed = pc.and_(pa.array(lengths > 2), pc.and_(pc.not_equal(ref, "-"), pc.not_equal(alt, "-")))
    if untrimmed.true_count:
        spelt = zip(*(column.filter(untrimmed).to_pylist() for column in (position, ref, alt)), strict=True)
        trimmed = zip(*(trim(*site) for site in spelt), strict=True)
        for name, values in zip(("position", "ref", "alt"), trimmed, strict=True):
            columns[name] = pc.replace_with_mask(columns[name], untrimmed, pa.array(values))
    return pa.table([columns.get(field.name, pa.nulls(len(ref), field.type)) for field in SCHEMA], schema=SCHEMA)


def refuse_too_many(count: int | np.integer) -> None:
    if count > MAX_MUTATIONS:
        raise InputError(f"it has more than {MAX_MUTATIONS:,} mutations; split it by sample")
