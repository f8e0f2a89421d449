"""The grids of a file, whatever its format."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from longrein.formats.document import DOCUMENT_FILE, Document
from longrein.formats.kinds import kind_of
from longrein.formats.sheets.documents import grids_in_document
from longrein.formats.sheets.grid import Grid
from longrein.kits.tables.importing import delimited


def grids_of(path: Path, is_strict: bool = True) -> Iterator[Grid]:
    """Yields a file's grids, or a saved document's. With `is_strict`, odd quotation marks raise `csv.Error`."""
    if path.name == DOCUMENT_FILE:
        return grids_in_document(msgspec.json.decode(path.read_bytes(), type=Document))
    if kind_of(path) == "csv":
        return iter([delimited.grid_in(path, is_strict)])
    from longrein.formats.sheets import grids_in

    return grids_in(path)
