"""Answers a question about all the documents of a folder: extraction reads each, and a query does the rest."""

import re
from pathlib import Path

from longrein.assist.checks.answers import not_done
from longrein.assist.desk import Desk, Failure, form_of
from longrein.assist.evidence.passages import folder_of
from longrein.assist.evidence.tables import Overview, View, overview
from longrein.assist.prompts import FORMS
from longrein.assist.query import Asking
from longrein.assist.tasks.tables import count_instead
from longrein.core.messages import Json, text_of
from longrein.core.tokens import clip
from longrein.kits.extraction.fields import FILE, escaped
from longrein.kits.extraction.report import SHOWN_ROWS
from longrein.kits.tables.schema_text import written
from longrein.kits.tables.tables import literal
from longrein.machine.language import in_chinese
from longrein.machine.paths import numbered_names
from longrein.machine.text import paragraphs

_TYPES = {"text": "TEXT", "number": "DECIMAL(24, 4)", "date": "DATE", "flag": "BOOLEAN"}
_TABLE, _TOP = "files", "."
_MOST_FIELDS, _SAMPLE_TOKENS = 4, 260


def ask_every_file(desk: Desk) -> str | None:
    folder = folder_of(desk.place) or _TOP
    if "sql_query" not in desk.registry.tools:  # with no table in the workspace, it is not on offer
        return None
    size = desk.look("series", lambda: sum((folder_of(name) or _TOP) == folder for name in desk.workspace.file_names()))
    if not (fields := _fields(desk, desk.place)):
        return None
    # A table that is too long to pass in a query has taken long to make, and is worth keeping.
    out = desk.look("free name", lambda: _free_name(desk, folder)) if size > SHOWN_ROWS else ""
    specs = [f"{escaped(name)}:{each['type']}:{each['about']}" for name, each in fields.items()]
    result = desk.call("docs_extract", paths=[f"{folder}/*"], fields=specs, **({"out": out} if out else {}))
    if result.outcome != "ok":
        return not_done(desk, result)
    if not any(cell for row in result.data["rows"] for cell in row[1:]):
        return None
    source = desk.words(f"the documents in {folder}/", f"{folder}/ 里的各份文件")
    seen = overview(desk, [out]) if out else Overview([_view(result.data, fields, folder)])
    rows = "" if out else _as_clause(result.data, fields)
    answer = Asking(desk, seen, seen.tables, rows, source).answer() if seen.tables else None
    summary = "\n".join(map(in_chinese if desk.is_in_chinese else str, result.data["summary"]))
    if isinstance(answer, Failure):
        return count_instead(desk) or Failure(paragraphs(answer, summary))
    return answer and paragraphs(answer, summary)


def _fields(desk: Desk, sample: str) -> dict[str, Json]:
    start = clip(text_of(desk.call("files_read", path=sample).parts, numbered=False), _SAMPLE_TOKENS)
    # Asked for a name first, it gives one that it has just read in the sample.
    field = form_of(about={"type": "string"}, type={"enum": list(_TYPES)}, name={"type": "string", "minLength": 1})
    schema = {"type": "array", "items": field, "minItems": 1, "maxItems": _MOST_FIELDS}
    text = paragraphs(f"One of the documents:\n{start}", desk.briefly())
    listed = desk.fill(FORMS["fields"], text, schema, thinks=True) or []
    # A thought may run on to the sample's own values, which every other document would then be given.
    if set(re.findall(r"\d+", str(listed))) - set(re.findall(r"\d+", desk.briefly())):
        listed = desk.fill(FORMS["fields"], text, schema) or []
    return {name: each for each in listed if (name := each["name"].strip().lower()) != FILE}


def _view(table: Json, fields: dict[str, Json], folder: str) -> View:
    columns = [f"{FILE} TEXT"]
    for index, (name, field) in enumerate(fields.items(), 1):
        first = next((literal(clip(row[index], 15)) for row in table["rows"] if row[index]), "")
        examples = f" [{first}, …]" if first and field["type"] in ("text", "date") else ""  # it would test for several
        columns.append(f"{written(name)} {_TYPES[field['type']].partition('(')[0]}{examples}")
    text = f"{_TABLE}({', '.join(columns)}) -- a row for each document in {folder}/, all of which are meant"
    return View(_TABLE, "", "duckdb", [FILE, *fields], text)


def _as_clause(table: Json, fields: dict[str, Json]) -> str:
    kinds = ["text", *(each["type"] for each in fields.values())]

    def value(cell: str | None, kind: str) -> str:
        if cell is None:  # a document that is silent on a term does not have it
            return "false" if kind == "flag" and table.get("read_all") else f"NULL::{_TYPES[kind]}"
        return f"DATE {literal(cell)}" if kind == "date" else literal(cell) if kind == "text" else cell

    rows = ", ".join(f"({', '.join(map(value, row, kinds))})" for row in table["rows"])
    return f"{_TABLE}({', '.join(map(written, [FILE, *fields]))}) AS (VALUES {rows})"


def _free_name(desk: Desk, folder: str) -> str:
    stem = Path(folder).name or "documents"
    names = numbered_names(stem, ".csv")
    return next(name for name in names if not (desk.workspace.root / name).exists())
