"""Variant Call Format: a tumour's calls, with or without its normal, or a cohort's genotypes."""

import re
from collections.abc import Callable, Iterator
from typing import BinaryIO

import numpy as np
import pyarrow as pa

from pipelines.errors import InputError
from pipelines.formats import sites
from pipelines.formats.sites import Build, Mutations
from pipelines.formats.text import Row, cells, lines

FIRST_SAMPLE = 9
BASES = re.compile(r"[ACGTN]+")
NORMAL_NAME = re.compile(r"(.*[\W_])?(normal|germline)([\W_].*)?|TCGA-\w\w-\w{4}-1\d.*", re.IGNORECASE)
BUILD_WORD = re.compile(r"(?<![a-z0-9])(grch3[78]|hg19|hg38|b37|hs37d5|hs38dh)|(assembly38|assembly19|g1k_v37)")
LENGTHS: dict[Build, set[str]] = {  # of chromosomes 1, 2, 17, 22 and X
    "GRCh37": {"249250621", "243199373", "81195210", "51304566", "155270560"},
    "GRCh38": {"248956422", "242193529", "83257441", "50818468", "156040895"},
}


def is_vcf_header(row: list[str]) -> bool:
    return [cell.upper() for cell in row[:2]] == ["#CHROM", "POS"]


def _meta(header: Row, key: str) -> list[str]:
    prefix = f"##{key}="
    text = (line.decode("utf-8-sig", errors="replace").strip().strip('"') for line in header.preamble)
    return [line.removeprefix(prefix) for line in text if line.startswith(prefix)]


def _stated_builds(header: Row) -> set[Build]:
    """The reference's name counts before contig lengths, which converters copy from a template."""
    named = BUILD_WORD.findall(" ".join(_meta(header, "reference") + _meta(header, "assembly")).lower())
    if named:
        return {sites.parse_build(word or longer[-2:]) for word, longer in named}
    lengths = set(re.findall(r"length=(\d+)", " ".join(_meta(header, "contig"))))
    return {build for build, known in LENGTHS.items() if known & lengths}


def _tumour_columns(header: Row, names: list[str], tumour: str | None) -> list[int]:
    if tumour and tumour not in names:
        raise InputError(f"it has no sample {tumour!r}, only {', '.join(names[:5]) or 'sites'}")
    declared = [tumour] if tumour else [name for name in _meta(header, "tumor_sample") if name in names]
    normals = _meta(header, "normal_sample")
    chosen = declared or [name for name in names if name not in normals and not NORMAL_NAME.fullmatch(name)]
    if names and not chosen:
        raise InputError(f"its only samples ({', '.join(names[:5])}) are normals; name the tumour with --tumour")
    if not declared and len(chosen) == len(names) == 2:
        raise InputError(
            f"it does not say whether {names[0]} or {names[1]} is the tumour; "
            "name it with --tumour (`sample` in a sample sheet)"
        )
    return [names.index(name) for name in chosen]


def _carriers(keys: str, genotypes: str, allele: int, count: int) -> np.ndarray:
    """Which of `count` tab-separated samples carry an allele. Where no genotype is called, the record is the call."""
    if keys == "GT" and allele < 10 and len(genotypes) == 4 * count - 1:
        grid = np.frombuffer(f"{genotypes}\t".encode("ascii", "replace"), np.uint8).reshape(count, 4)
        if (grid[:, 3] == ord("\t")).all():
            return (grid[:, 0] == ord("0") + allele) | (grid[:, 2] == ord("0") + allele)
    calls = genotypes.split("\t")
    if len(calls) != count:
        raise InputError(f"a record has {len(calls)} sample columns, under a header of {count}")
    if keys.partition(":")[0] != "GT":
        return np.ones(count, bool)
    wanted = str(allele)
    return np.array([wanted in call.partition(":")[0].replace("|", "/").split("/") for call in calls])


def _allele_fraction(keys: str, call: str, allele: int) -> float | None:
    depths = dict(zip(keys.split(":"), call.split(":"), strict=False)).get("AD", "").split(",")
    if len(depths) <= allele or not all(depth.isdecimal() for depth in depths):
        return None
    total = int(depths[0]) + int(depths[allele])
    return int(depths[allele]) / total if total else None


def _fields(line: bytes, header: Row) -> list[str]:
    """The fixed columns, then all genotypes as one tab-separated text."""
    if header.delimiter != "\t" or b'"' in line:
        line = "\t".join(cells(line, header.delimiter)).encode()
    fields = line.decode().rstrip().split("\t", FIRST_SAMPLE)
    fields = [field.strip() for field in fields]
    if (
        len(fields) < (FIRST_SAMPLE + 1 if sample_names(header) else 5)
        or not fields[1].isdecimal()
        or len(fields[1]) > 10
    ):
        raise InputError(f"the record {' '.join(fields[:5])!r} is cut short or has no position")
    return fields


def _alleles(fields: list[str]) -> Iterator[tuple[int, tuple[int, str, str]]]:
    """Each alternate that passed the filters and is spelt in bases: its number, and its position and alleles."""
    ref = fields[3].upper()
    if (len(fields) < 7 or fields[6].upper() in ("PASS", ".", "")) and BASES.fullmatch(ref):
        for number, alt in enumerate(fields[4].upper().split(","), 1):
            if BASES.fullmatch(alt) and alt != ref:
                yield number, sites.trim(int(fields[1]), ref, alt)


def sample_names(header: Row) -> list[str]:
    names = header.cells[FIRST_SAMPLE:]
    while names and not names[-1]:
        names.pop()
    return names


def _records(stream: BinaryIO, header: Row) -> Iterator[bytes]:
    blank = f" \r\n{header.delimiter}".encode()
    return (line for line in lines(stream) if line[:1] != b"#" and (line[:1] not in blank or line.strip(blank)))


def read_vcf(
    stream: BinaryIO, header: Row, lone_name: str, build: Build | None = None, tumour: str | None = None
) -> tuple[Mutations, int]:
    """The tumours' mutations, and how many records gave one. A file without genotypes holds the sample `lone_name`."""
    names = sample_names(header)
    if len(set(names)) < len(names):
        raise InputError("two of its samples have the same name")
    columns = np.array(_tumour_columns(header, names, tumour), int)
    samples = [names[column] for column in columns] or [lone_name]
    if len(samples) == 1 and samples[0].upper() in ("TUMOR", "TUMOUR"):  # a role, which every such file shares
        samples = [lone_name]

    found: list[tuple[str, int, str, str]] = []
    carried_by: list[np.ndarray] = []
    fractions: list[float | None] = []
    kept = dropped = total = 0
    for line in _records(stream, header):
        fields, before = _fields(line, header), len(found)
        for number, site in _alleles(fields):
            who = np.flatnonzero(_carriers(fields[8], fields[9], number, len(names))[columns] if names else [True])
            if len(who):
                found.append((fields[0], *site))
                carried_by.append(who.astype(np.int32))
                total += len(who)
                lone = names and len(columns) == 1
                fractions.append(
                    _allele_fraction(fields[8], fields[9].split("\t")[columns[0]], number) if lone else None
                )
        kept, dropped = kept + (len(found) > before), dropped + (len(found) == before)
        sites.refuse_too_many(total)

    rows = sites.SCHEMA.empty_table()
    if found:
        given = dict(
            zip(("chromosome", "position", "ref", "alt"), map(pa.array, zip(*found, strict=True)), strict=True)
        )
        rows = sites.as_sites(given | {"allele_fraction": pa.array(fractions, pa.float32())})
        rows = rows.take(np.repeat(np.arange(len(found)), [len(who) for who in carried_by]))
        rows = rows.set_column(0, "sample", pa.array(samples).take(np.concatenate(carried_by)))
    stated = _stated_builds(header)
    return Mutations(samples, rows, sites.settle_build(stated, build, needed=bool(found)), dropped), kept


def scan_genotypes(
    stream: BinaryIO, header: Row, wanted: dict[str, set[int]], tally: Callable[[str, int], None]
) -> Iterator[tuple[tuple[str, int, str, str], np.ndarray]]:
    """Each site that starts at a wanted position, with which samples carry it. `tally` sees every record's place.

    Other records are never split into their thousands of genotypes.
    """
    count, contig, chromosome, positions = len(sample_names(header)), b"", "", set[int]()
    for line in _records(stream, header):
        name, start, *_ = [*line[:64].split(b"\t", 2), b""]
        if not start.isdigit():
            raise InputError(f"the record {line[:40]!r} has no position")
        if name != contig:
            contig, chromosome = name, sites.chromosome_name(name.decode())
            positions = wanted.get(chromosome, set())
        position = int(start)
        tally(chromosome, position)
        if position in positions or position + 1 in positions:  # a deletion starts after its anchor base
            fields = _fields(line, header)
            for number, site in _alleles(fields):
                yield (chromosome, *site), _carriers(fields[8], fields[9], number, count)
