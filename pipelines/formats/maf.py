"""Mutation Annotation Format, from the GDC or anywhere else. Columns are found by name."""

import re
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.errors import InputError
from pipelines.formats import sites
from pipelines.formats.sites import Build, Mutations
from pipelines.formats.text import MISSING, Row, Source, blocks, find_row, lines, open_bytes, parse_block

# Titles in lower case without punctuation, the preferred one first.
TITLES = {
    "chromosome": ["chromosome", "chrom", "chr"],
    "position": ["startposition", "start", "position", "pos"],
    "ref": ["referenceallele", "refallele", "ref"],
    "alt": ["tumorseqallele2", "tumourseqallele2", "tumorseqallele", "variantallele", "altallele", "alt"],
    "first_allele": ["tumorseqallele1"],
    "sample": ["tumorsamplebarcode", "tumoursamplebarcode", "sampleid", "sample"],
    "build": ["ncbibuild", "build"],
    "gene": ["hugosymbol", "gene"],
    "effect": ["variantclassification"],
    "protein_change": ["hgvspshort", "proteinchange"],
    "context": ["context"],
    "ref_reads": ["trefcount"],
    "alt_reads": ["taltcount"],
}
REQUIRED = {
    "chromosome": "Chromosome",
    "position": "Start_Position",
    "ref": "Reference_Allele",
    "alt": "Tumor_Seq_Allele2",
}
MAX_ALIKE_BYTES = 16 << 20
_ABSENT = pa.array(MISSING)
_NO_ALLELE = pa.array([word for word in MISSING if word != "-"])
_NO_TEXT = pa.scalar(None, pa.string())


@lru_cache(maxsize=16)
def _positions(header: tuple[str, ...]) -> dict[str, int]:
    plain = [re.sub(r"[\W_]", "", title).lower() for title in header[:1000]]
    found = {name: next((plain.index(one) for one in titles if one in plain), None) for name, titles in TITLES.items()}
    return {name: position for name, position in found.items() if position is not None}


def is_maf_header(row: list[str]) -> bool:
    """Generous, so that a MAF with a column missing is told so."""
    found = _positions(tuple(row))
    return ("ref" in found and len(found.keys() & REQUIRED.keys()) >= 2) or {"gene", "effect"} <= found.keys()


def _require(valid: pa.Array, values: pa.Array, what: str) -> None:
    if valid.false_count:
        raise InputError(f"{values[pc.index(valid, False).as_py()].as_py()!r} is not {what}")


def _read_counts(text: pa.Array) -> np.ndarray:
    counts = pc.if_else(pc.match_substring_regex(text, r"^\d{1,9}(\.0+)?$"), text, _NO_TEXT)
    return pc.cast(counts, pa.float32()).to_numpy(zero_copy_only=False)


def _to_sites(text: dict[str, pa.Array], lone_name: str) -> pa.Table:
    position = text["position"]
    _require(pc.match_substring_regex(position, r"^[1-9]\d{0,9}(\.0+)?$"), position, "a Start_Position")
    _require(pc.invert(pc.is_in(text["chromosome"], _ABSENT)), text["chromosome"], "a Chromosome")
    ref, alt = pc.ascii_upper(text["ref"]), pc.ascii_upper(text["alt"])
    if "first_allele" in text:  # some centres put the variant first and the reference second
        alt = pc.if_else(pc.equal(alt, ref), pc.ascii_upper(text["first_allele"]), alt)
    for alleles in (ref, alt):
        _require(pc.match_substring_regex(alleles, "^([ACGTN]+|-)$"), alleles, "an allele")
    samples = text.get("sample", pa.repeat(lone_name, len(ref)))
    _require(pc.not_equal(samples, ""), samples, "a Tumor_Sample_Barcode")
    columns = {
        "sample": samples,
        "chromosome": text["chromosome"],
        "position": pc.cast(pc.cast(position, pa.float64()), pa.int64()),
        "ref": ref,
        "alt": alt,
    }
    for name in text.keys() & {"gene", "effect", "protein_change", "context"}:
        columns[name] = pc.if_else(pc.is_in(text[name], _ABSENT), _NO_TEXT, text[name])
    if {"ref_reads", "alt_reads"} <= text.keys():
        alt_reads = _read_counts(text["alt_reads"])
        with np.errstate(invalid="ignore"):
            columns["allele_fraction"] = pa.array(
                alt_reads / (alt_reads + _read_counts(text["ref_reads"])), from_pandas=True
            )
    return sites.as_sites(columns)


def read_maf_rows(stream: BinaryIO, header: Row, lone_name: str, build: Build | None = None) -> Mutations:
    """The rows under `header`. A file that names no sample holds one, called `lone_name`."""
    positions = _positions(tuple(header.cells))
    if absent := [title for name, title in REQUIRED.items() if name not in positions]:
        raise InputError(f"it looks like a MAF but has no column {' or '.join(absent)}")
    pieces, builds, dropped = [sites.SCHEMA.empty_table()], set(), 0
    for block in blocks(stream):
        # Annotations in a plain MAF hold stray quotes. Spreadsheets and R quote whole cells.
        quoted = header.delimiter != "\t" or b'"' in header.line or b'\t"' in block or block.startswith(b'"')
        columns = parse_block(block, header, dict.fromkeys(positions.values(), pa.string()), quoted=quoted)
        text = {
            name: pc.utf8_trim_whitespace(one).combine_chunks() for name, one in zip(positions, columns, strict=True)
        }
        # Files joined with `cat` repeat their header, and spreadsheets leave rows of empty cells.
        filler = pc.and_(
            pc.is_in(text["position"], pa.array(["", header.cells[positions["position"]]])),
            pc.is_in(text["ref"], pa.array(["", header.cells[positions["ref"]]])),
        )
        skipped = pc.or_(filler, pc.is_in(text["alt"], _NO_ALLELE))
        dropped += skipped.true_count - filler.true_count
        if skipped.true_count:
            text = {name: column.filter(pc.invert(skipped)) for name, column in text.items()}
        if "build" in text:
            builds |= {sites.parse_build(word) for word in text["build"].unique().to_pylist() if word not in MISSING}
        pieces.append(_to_sites(text, lone_name))
        sites.refuse_too_many(sum(map(len, pieces)))
    rows = pa.concat_tables(pieces)
    samples = rows["sample"].unique().to_pylist() or [lone_name]
    return Mutations(samples, rows, sites.settle_build(builds, build, needed=len(rows) > 0), dropped)


def _find_header(stream: BinaryIO) -> Row:
    if (header := find_row(stream, is_maf_header)) is None:
        raise InputError(f"no MAF header with {', '.join(REQUIRED.values())}")
    return header


def read_maf(source: Source, lone_name: str) -> Mutations:
    with open_bytes(source, sites.MAX_MUTATION_BYTES) as stream:
        return read_maf_rows(stream, _find_header(stream), lone_name)


def read_alike_mafs(files: Sequence[bytes]) -> tuple[Mutations, list[int]]:
    """Small files with one header, as one table and the rows of each. Parsing them together is several times faster.

    Raises InputError if they differ or any line is not a mutation, and `read_maf` can then tell them apart.
    """
    headers, bodies = list[Row](), []
    for data in files:
        with open_bytes(data, MAX_ALIKE_BYTES) as stream:
            if not headers:
                headers.append(_find_header(stream))
            elif next((line for line in lines(stream) if not line.startswith(b"#")), None) != headers[0].line:
                raise InputError("their headers differ")
            bodies.append(b"".join(iter(partial(stream.read, 1 << 20), b"")))  # read() alone takes 8 KiB at a time
    with open_bytes(b"".join(bodies)) as stream:
        together = read_maf_rows(stream, headers[0], "")
    counts = [body.count(b"\n") for body in bodies]
    if sum(counts) != len(together.rows) or not all(body[-1:] in (b"", b"\n") and b"\r" not in body for body in bodies):
        raise InputError("their lines are not their rows")
    return together, counts
