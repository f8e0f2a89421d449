"""What the worker process does to fill a template from a table."""

import csv
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple

from longrein.core.errors import ToolError
from longrein.core.messages import Json
from longrein.core.words import say
from longrein.formats import libreoffice
from longrein.formats.placeholders import names_in, with_values
from longrein.formats.sheets.grid import Grid, Row, cell_at, listed
from longrein.kits.tables.importing.body import Body, bodies_of
from longrein.kits.tables.importing.sources import grids_of
from longrein.machine.encoding import decode
from longrein.machine.paths import numbered_names
from longrein.machine.text import folded

Values = dict[str, str]  # by what stands between the braces

MOST_ROWS = 2000
_ERROR = re.compile(r"#(N/A|REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!|SPILL!|CALC!)")
_NOT_IN_A_NAME = re.compile(r'[\\/:*?"<>|]+')
_MOST_NAME_BYTES = 120  # of one value


class Template(NamedTuple):
    needs: list[str]
    fill: Callable[[Values], bytes]
    notes: list[str]


def merge(folder: str, names: list[str], out: str, sheet: str, rows: list[int] | None, makes: bool) -> Json:
    """Gives each letter's row and name, and what other rows lack. With `makes`, writes made0, made1 and so on."""
    form, table = min(Path(folder).glob("template.*")), next(Path(folder).glob("table.*"))
    tables = _tables(table, names[1], sheet)
    try:
        template = _template(form, [name for _, body in tables for name in body.names])
    except ToolError as error:
        raise ToolError(f"{names[0]} cannot be filled: {error}.") from None
    needs = list(dict.fromkeys([*names_in(out), *template.needs]))
    grid, body = _fitting(tables, needs, names)
    columns = {need: _columns(body, need)[0] for need in needs}
    letters, contents, lacking, taken = list[Json](), list[bytes](), list[str](), set[str]()
    chosen = [each for each in _rows(table, grid, body) if not rows or each[0] in rows]
    if absent := sorted(set(rows or ()) - {number for number, _, is_data in chosen if is_data}):
        raise ToolError(f"No file was made: {names[1]} has no data in row {listed(list(map(str, absent)))}.")
    for number, cells, is_data in chosen:
        values = {need: cell_at(cells, column).strip() for need, column in columns.items()}
        holes = [need for need, text in values.items() if _ERROR.fullmatch(text) or not (text or need[-1] in "?？")]
        try:
            if holes:
                raise ToolError(say("has-no-value", ", ".join(holes)))
            if is_data:
                contents += [template.fill(values)] if makes else []
                letters.append({"row": number, "name": _free_name(out, values, taken)})
        except ToolError as error:
            lacking.append(say("row-not-made", number, next(filter(None, cells))[:40], error))
    if not letters:
        raise ToolError("\n".join([f"No file was made from {names[1]}.", *lacking[:20]]))
    notes = [*template.notes, *body.notes, *grid.notes]
    if makes and form.suffix != ".pdf" and out.lower().endswith(".pdf"):
        contents = _as_pdfs(contents, names[0])
        notes += [] if libreoffice.program() or names[0].endswith((".md", ".txt")) else [say("laid-out-without-office")]
    for number, content in enumerate(contents):
        Path(folder, f"made{number}").write_bytes(content)
    return {"letters": letters, "lacking": lacking, "notes": notes}


def _tables(file: Path, name: str, sheet: str, is_strict: bool = True) -> list[tuple[Grid, Body]]:
    try:
        grids = list(grids_of(file, is_strict))
        chosen = [grid for grid in grids if not (sheet and grid.name) or _key(grid.name) == _key(sheet)]
        if not chosen:
            raise ToolError(f"it has no sheet {sheet}, only {listed([grid.name for grid in grids])}")
        return [(grid, body) for grid in chosen for body in bodies_of(grid)]
    except csv.Error:
        return _tables(file, name, sheet, is_strict=False)
    except ToolError as error:
        raise ToolError(say("cannot-read", name, error)) from None


def _template(file: Path, columns: list[str]) -> Template:
    data = file.read_bytes()
    if file.suffix == ".pdf":
        return _form(data, columns)
    if file.suffix in (".docx", ".dotx"):
        from longrein.formats.word.filling import filled, fit_to_send, placeholders_in

        template = Template(placeholders_in(data := fit_to_send(data)), partial(filled, data), [])
    else:
        text = decode(data) or ""
        template = Template(names_in(text), lambda values: with_values(text, values).encode(), [])
    if not template.needs:
        raise ToolError(f"it has no {{{{column}}}}. Put one where each value goes, from: {listed(columns)}")
    return template


def _form(data: bytes, columns: list[str]) -> Template:
    """A field takes the column of its own name, or what its text says in braces."""
    from longrein.formats.pdf.forms import fields_of, filled

    fields, patterns, known = fields_of(data), dict[str, str](), {_key(name): name for name in columns if name}
    for field in fields:
        column = next((known[_key(alias)] for alias in field.aliases if _key(alias) in known), "")
        if names_in(field.text) or column:
            patterns[field.name] = field.text if names_in(field.text) else f"{{{{{column}{'?' * field.is_a_box}}}}}"
    if not patterns:
        named = listed([field.name for field in fields])
        raise ToolError(f"no column is named as one of its fields: {named}" if fields else "it has no fields to fill")
    left = [field.name for field in fields if field.name not in patterns and not (field.text or field.is_a_box)]

    def fill(values: Values) -> bytes:
        return filled(data, {name: with_values(pattern, values) for name, pattern in patterns.items()})

    return Template(names_in(" ".join(patterns.values())), fill, [say("fields-left", listed(left))] if left else [])


def _fitting(tables: list[tuple[Grid, Body]], needs: list[str], names: list[str]) -> tuple[Grid, Body]:
    """The one table that has all the columns."""
    missing = [[need for need in needs if not _columns(body, need)] for _, body in tables]
    fitting = [table for table, own in zip(tables, missing, strict=True) if not own]
    if not fitting:
        has = listed([name for _, body in tables for name in body.names if name]) or "no row of headings"
        raise ToolError(f"{names[1]} has no column {listed(min(missing, key=len, default=needs))}. It has: {has}.")
    if len(fitting) > 1:
        sheets = listed(list(dict.fromkeys(grid.name for grid, _ in fitting)))
        raise ToolError(
            f"{names[1]} has {len(fitting)} tables with those columns. Give a sheet that has one: {sheets}."
        )
    if twice := [need for need in needs if len(_columns(fitting[0][1], need)) > 1]:
        raise ToolError(f"{names[1]} has two columns named {twice[0]}. Rename one.")
    return fitting[0]


def _columns(body: Body, need: str) -> list[int]:
    return [index for index, name in enumerate(body.names) if _key(name) == _key(need)]


def _key(name: str) -> str:
    return "".join(folded(name).split()).rstrip("?:")


def _rows(file: Path, grid: Grid, body: Body) -> Iterator[tuple[int, Row, bool]]:
    """Each row's number, its cells as a person sees them, and whether it is data, and no total or heading."""
    data = list(islice((row for batch in body.batches for row in batch), MOST_ROWS + 1))
    if len(data) > MOST_ROWS:
        raise ToolError(
            f"The table has over {MOST_ROWS:,} rows. Export a part of it with sql_export, and fill from that."
        )
    shown = {}
    if grid.marks == "typed":
        from longrein.formats.sheets.displayed import displayed

        shown = displayed(file.read_bytes(), grid.name)
    indexes = (index for index in count(body.area.top) if index not in body.aside)
    for index, cells in sorted([*zip(indexes, data, strict=False), *body.aside.items()]):
        if sum(map(bool, cells)) == 1 or (any(cells) and index not in body.aside):  # a lone name looks like a heading
            columns = enumerate(cells, body.area.left)
            yield index + 1, [shown.get((index, column), cell) for column, cell in columns], index not in body.aside


def _free_name(out: str, values: Values, taken: set[str]) -> str:
    """The row's file name. One that an earlier row has gets a number."""
    stem, _, ending = with_values(out, {need: _fit_for_name(text) for need, text in values.items()}).rpartition(".")
    options = numbered_names(stem, f".{ending}")
    name = next(each for each in options if folded(each) not in taken)
    taken.add(folded(name))
    return name


def _fit_for_name(text: str) -> str:
    shown = _NOT_IN_A_NAME.sub("-", "".join(filter(str.isprintable, " ".join(text.split()))))
    return shown.encode()[:_MOST_NAME_BYTES].decode(errors="ignore").strip(" .~") or "-"


def _as_pdfs(contents: list[bytes], template: str) -> list[bytes]:
    from longrein.formats.word.page_model import pdf_of_word_file

    try:
        if libreoffice.program() and not template.lower().endswith((".md", ".txt")):
            return libreoffice.as_pdfs(contents, ".docx")
        return list(map(pdf_of_word_file, contents))
    except ToolError as error:
        raise ToolError(f"No PDF was made from {template}: {error}.") from None
