"""Reads and changes workbooks."""

from collections.abc import Iterator
from pathlib import Path

from longrein.formats.kinds import kind_of
from longrein.formats.sheets.grid import Grid


def grids_in(path: Path) -> Iterator[Grid]:
    """The sheets of a workbook, or of the web page or XML that has a workbook's name."""
    if kind_of(path) == "markup":
        from longrein.formats.sheets.markup import grids_in_markup

        return grids_in_markup(path)
    from longrein.formats.sheets.reading import grids_in_workbook

    return grids_in_workbook(path)
