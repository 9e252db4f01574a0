"""Opening delimited text, plain or gzipped, within limits."""

import csv
import gzip
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
from isal import igzip, isal_zlib
from pyarrow import csv as arrow_csv

from pipelines.errors import InputError

MAX_BYTES = 64 << 30
MAX_LINE_BYTES = 32 << 20
MAX_EXPANSION = 200
EXPANSION_ALLOWANCE = 32 << 20  # small files may be as repetitive as they like
MAX_PREAMBLE_LINES = 20_000  # a VCF names every contig before its header
BLOCK_BYTES = 4 << 20
DELIMITERS = "\t,;"
MISSING = ["", "NA", "N/A", "n/a", "#N/A", "na", "NaN", "nan", "NAN", "null", "NULL", "Null", "None", ".", "-"]

DAMAGED_GZIP: tuple[Any, ...] = (EOFError, isal_zlib.error, gzip.BadGzipFile)

Source = Path | bytes


class _Limited(io.RawIOBase):
    """Expansion is judged against the bytes read so far, so that a bomb is refused at its start."""

    def __init__(self, stream: Any, raw: Any, limit: int, expansion: int) -> None:
        self._stream, self._raw, self._limit, self._expansion, self._count = stream, raw, limit, expansion, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = self._stream.readinto(buffer)
        self._count += size
        if self._count > self._limit:
            raise InputError(f"it expands past {self._limit >> 20:,} MiB, the limit for a file of its kind")
        if self._count > EXPANSION_ALLOWANCE + self._raw.tell() * self._expansion:
            raise InputError(f"it expands past {self._expansion} times its size, which real data does not")
        return size


@contextmanager
def explaining(name: str = "") -> Iterator[None]:
    """Whatever goes wrong while bytes are parsed becomes an InputError that starts with `name`."""
    try:
        yield
    except UnicodeDecodeError as error:
        raise InputError(f"{name}it is not UTF-8 text; save it as UTF-8") from error
    except DAMAGED_GZIP as error:
        raise InputError(f"{name}its gzip stream is cut short or damaged") from error
    except OSError as error:
        raise InputError(f"{name}{error.strerror or error}") from error
    except (InputError, pa.ArrowInvalid, csv.Error) as error:
        raise InputError(name + " ".join(str(error).split())[:400]) from error


@contextmanager
def open_bytes(source: Source, limit: int = MAX_BYTES, expansion: int = MAX_EXPANSION) -> Iterator[BinaryIO]:
    """The decompressed bytes. An error in parsing them names the file."""
    with explaining(f"{source.name}: " if isinstance(source, Path) else ""):
        size = source.stat().st_size if isinstance(source, Path) else len(source)
        if size > limit:
            raise InputError(f"it is larger than {limit >> 20:,} MiB, the limit for a file of its kind")
        with source.open("rb") if isinstance(source, Path) else io.BytesIO(source) as raw:
            gzipped = raw.read(2) == b"\x1f\x8b"
            raw.seek(0)
            yield io.BufferedReader(_Limited(igzip.open(raw), raw, limit, expansion), 1 << 16) if gzipped else raw


def lines(stream: BinaryIO) -> Iterator[bytes]:
    while line := stream.readline(MAX_LINE_BYTES + 1):
        if len(line) > MAX_LINE_BYTES:
            raise InputError(f"a line is longer than {MAX_LINE_BYTES >> 20} MiB")
        yield line


def cells(line: bytes, delimiter: str) -> list[str]:
    text = line.decode("utf-8-sig").rstrip("\r\n")
    if "\r" in text:
        raise InputError("its lines end in a lone carriage return; save it with Unix or Windows line endings")
    split = (
        next(csv.reader([text], delimiter=delimiter, skipinitialspace=True)) if '"' in text else text.split(delimiter)
    )
    return [cell.strip() for cell in split]


@dataclass(frozen=True)
class Row:
    """The first row that a reader recognised, with the lines above it."""

    line: bytes
    delimiter: str
    cells: list[str]
    preamble: list[bytes]


def find_row(stream: BinaryIO, recognise: Callable[[list[str]], bool]) -> Row | None:
    """Read up to and including the first line that some delimiter splits into cells that `recognise` accepts."""
    preamble: list[bytes] = []
    size = 0
    for line in lines(stream):
        for delimiter in DELIMITERS:
            if not line.startswith(b"##") and len(split := cells(line, delimiter)) > 1 and recognise(split):
                return Row(line, delimiter, split, preamble)
        preamble.append(line)
        size += len(line)
        if len(preamble) > MAX_PREAMBLE_LINES or size > MAX_LINE_BYTES:
            break
    return None


def blocks(stream: BinaryIO, first: bytes = b"") -> Iterator[bytes]:
    """The rest of the stream in pieces that end where a line does."""
    while block := first + stream.read(BLOCK_BYTES) + next(lines(stream), b""):
        first = b""
        yield block


def parse_block(
    block: bytes, row: Row, types: dict[int, pa.DataType], *, quoted: bool = True, **convert: Any
) -> list[pa.ChunkedArray]:
    """The columns at the given positions, from lines as wide as `row`. Blank and comment lines are passed over."""
    names = list(map(str, range(len(row.cells))))
    options = (
        # Blocks are parsed side by side, each in one piece.
        arrow_csv.ReadOptions(column_names=names, block_size=len(block) + 2, use_threads=False),
        arrow_csv.ParseOptions(delimiter=row.delimiter, quote_char='"' if quoted else False),
        arrow_csv.ConvertOptions(
            column_types={names[position]: kind for position, kind in types.items()},
            include_columns=[names[position] for position in types],
            **convert,
        ),
    )
    with suppress(pa.ArrowInvalid):
        return arrow_csv.read_csv(pa.BufferReader(block), *options).columns
    blank = f' \t"{row.delimiter}'.encode()
    if not (kept := [line for line in block.splitlines() if line.strip(blank) and not line.startswith(b"#")]):
        return [pa.chunked_array([], kind) for kind in types.values()]
    return arrow_csv.read_csv(pa.BufferReader(b"\n".join([*kept, b""])), *options).columns
