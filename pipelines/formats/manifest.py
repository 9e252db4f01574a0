"""Illumina's array manifest: where each probe lies."""

import pyarrow as pa
import pyarrow.compute as pc

from pipelines.errors import InputError
from pipelines.formats.text import Source, blocks, find_row, open_bytes, parse_block

COLUMNS = {
    "probe": "IlmnID",
    "chromosome": "CHR",
    "position": "MAPINFO",
    "island_relation": "Relation_to_UCSC_CpG_Island",
    "genes": "UCSC_RefGene_Name",
}
REQUIRED = ("IlmnID", "CHR", "MAPINFO")


def read_manifest(source: Source) -> pa.Table:
    """Probes that have a position (GRCh37), sorted by lower-case id.

    Optional columns that are absent come out empty.
    """
    with open_bytes(source, 2 << 30) as stream:
        header = find_row(stream, lambda row: set(REQUIRED) <= set(row))
        if header is None:
            raise InputError(f"no header with {', '.join(REQUIRED)}; is it an Illumina manifest?")
        present = {name: header.cells.index(title) for name, title in COLUMNS.items() if title in header.cells}
        pieces = []
        for block in blocks(stream):
            assay, controls, _ = block.partition(b"[Controls]")
            columns = parse_block(assay, header, dict.fromkeys(present.values(), pa.string()))
            pieces.append(pa.table(dict(zip(present, columns, strict=True))))
            if controls:
                break
        if not pieces:
            raise InputError("it lists no probes")
        table = pa.concat_tables(pieces)
        table = table.filter(pc.and_(pc.not_equal(table["position"], ""), pc.not_equal(table["chromosome"], "")))
        found = {name: table[name] if name in present else pa.repeat("", len(table)) for name in COLUMNS}
        found |= {"probe": pc.utf8_lower(table["probe"]), "position": pc.cast(table["position"], pa.int64())}
        return pa.table(found).sort_by("probe")
