"""What code finds out about the tables for a small model, before it writes a query."""

import re
from collections.abc import Sequence
from contextlib import suppress

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from longrein.assist.desk import Desk
from longrein.assist.evidence.rows import Rows
from longrein.assist.evidence.values import Mention, mentions_in
from longrein.core.abort import Aborted
from longrein.core.errors import ToolError
from longrein.core.tokens import clip, text_tokens
from longrein.formats.worker_client import Worker
from longrein.kits.extraction.table import SOURCE_COLUMNS
from longrein.kits.tables import analyst_of
from longrein.kits.tables.analyst import HINT_SECONDS, first_column
from longrein.kits.tables.policy import SqlPolicy
from longrein.kits.tables.schema_text import table_text, written
from longrein.kits.tables.tables import Column, Table, quoted
from longrein.machine.keys import without_keys
from longrein.machine.terms import telling_terms

LOOKING_SECONDS = 30
_MOST_TABLES, _MOST_COLUMNS, _MOST_ROWS, _MOST_VALUES = 30, 80, 200_000, 5000
_FEW_VALUES, _TABLE_TOKENS = 8, 400
Values = dict[tuple[str, str], list[str]]  # of each column of text, by its table's name and its own


class Link(Struct, frozen=True):
    """Columns of another table that a view shows as its own. Small models write joins badly, so code adds them."""

    table: str
    columns: list[str]
    join: str


class View(Struct, frozen=True):
    """One table, as a prompt shows it."""

    name: str
    source: str
    engine: str
    columns: list[str]
    text: str
    links: list[Link] = []
    dates: list[str] = []  # the columns that hold them

    @property
    def all_columns(self) -> list[str]:
        return [*self.columns, *(name for link in self.links for name in link.columns)]

    @property
    def terms(self) -> set[str]:
        return _terms_of(" ".join([self.name, self.source, *self.columns]))


class Overview(Struct, frozen=True):
    tables: list[View] = []
    mentions: list[Mention] = []  # in the request
    hints: list[Mention] = []  # in the last answer, or else in the request's gist

    def pointers(self, desk: Desk) -> str:
        """Tells which tables have the values that the request names, or several of its words as their columns."""
        asked = telling_terms(desk.question)
        found = {view.name: [name for name in view.columns if asked & _terms_of(name)] for view in self.tables}
        found = {table: columns for table, columns in found.items() if len(columns) > 1}
        for each in self.mentions:
            found.setdefault(each.table, []).append(each.value)
        return " ".join(f"{table} has {', '.join(words[:3])}." for table, words in list(found.items())[:3])


def _terms_of(names: str) -> set[str]:
    return telling_terms(re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", names))


def overview(desk: Desk, named: Sequence[str] = ()) -> Overview:
    """The tables of the named files or, where none is named, the likeliest."""

    def find() -> Overview:
        with suppress(ToolError):
            return _looked_over(desk, named)
        return Overview()

    return msgspec.convert(
        desk.look(" ".join(["tables", *named]), find) if "sql_query" in desk.offered else {}, Overview
    )


def _looked_over(desk: Desk, named: Sequence[str]) -> Overview:
    analyst, asked = analyst_of(desk.host), telling_terms(f"{desk.earlier()} {desk.question}")
    with analyst.opened(desk.run, desk.run.abort.within(LOOKING_SECONDS)) as (catalog, worker):
        everything = catalog.files | catalog.documents
        files = {stem: file for stem, file in everything.items() if desk.workspace.name_of(file) in named}
        for file in files.values():
            analyst.admit(file, desk.run)
        matched = {match.passage.path for match in desk.matches}
        likeliest = sorted(
            catalog.files,
            key=lambda stem: (
                desk.workspace.name_of(catalog.files[stem]) not in matched,
                -len(asked & telling_terms(stem)),
            ),
        )
        tables = analyst.in_view(catalog, desk.run, list(files) or likeliest, are_named=bool(files))[0]
        # An extraction's sheet of sources repeats its values as text, and a sum over that would be wrong.
        tables = [each for each in tables if tuple(column.name for column in each.columns) != SOURCE_COLUMNS]
        tables.sort(key=lambda table: -len(asked & _view(table, analyst.policy).terms))
        # In one order whatever is asked, so that the server reads them only once.
        tables = sorted(tables[:_MOST_TABLES], key=lambda table: (table.source, table.name))
        values = {} if "clues" in desk.without else _values(tables, analyst.policy, worker)
    tables = [replace(t, columns=tuple(_enriched(t, each, tables, values) for each in t.columns)) for t in tables]
    answered = desk.turns[-1].answer.partition("\n\n")[0] if desk.turns else ""  # without how it was got
    views = [_widened(table, tables, values, analyst.policy) for table in tables]
    return Overview(views, mentions_in(desk.question, values), mentions_in(answered or desk.gist, values))


def _values(tables: list[Table], policy: SqlPolicy, worker: Worker) -> Values:
    plain = [table for table in tables if table.rows and not policy.date_rule(table)]  # so no views
    columns = [(table, column) for table in plain for column in table.columns if column.is_text]
    values: Values = {}
    worker.abort = worker.abort.within(HINT_SECONDS)
    with suppress(ToolError, Aborted):
        for table, column in columns[:_MOST_COLUMNS]:
            rows = f"SELECT {quoted(column.name)} AS v FROM {{}} LIMIT {_MOST_ROWS}"
            sql = f"SELECT DISTINCT v FROM ({rows}) AS few WHERE length(v) <= 60 ORDER BY v LIMIT {_MOST_VALUES}"
            values[table.name, column.name] = list(map(str, first_column(worker, None, table, sql)))
    return values


def _enriched(table: Table, column: Column, tables: list[Table], values: Values) -> Column:
    """The column with all of its values if they are few, or with the key of another table that holds them all."""
    own = values.get((table.name, column.name), [])
    for other in tables if len(own) > 1 and not column.refers_to else ():
        key = values.get((other.name, other.columns[0].name), [])
        if len(key) == other.rows and len(own) < (table.rows or 0) and set(own) <= set(key):
            return replace(column, refers_to=f"{written(other.name)}.{written(other.columns[0].name)}")
    if len(own) > _FEW_VALUES:  # it would take two or three examples for all that there are
        return replace(column, examples=(*column.examples[:1], "…"))
    return replace(column, examples=tuple(map(without_keys, own))) if own else column


def _widened(table: Table, tables: list[Table], values: Values, policy: SqlPolicy) -> View:
    """The table with the columns of those in other files that it points to."""
    columns, links = list(table.columns), []
    own = [found for each in columns if len(found := values.get((table.name, each.name), [])) > 2]
    keys = {
        f"{written(each.name)}.{written(each.columns[0].name)}": each for each in tables if each.source != table.source
    }
    for at, column in enumerate(table.columns):
        if (other := keys.get(column.refers_to)) and (key := other.columns[0]):
            taken = {each.name.casefold() for each in columns}
            added = [each for each in other.columns[1:] if each.name.casefold() not in taken]
            added = [each for each in added if values.get((other.name, each.name)) not in own]
            columns[at] = replace(column, refers_to="", examples=key.examples)
            listed = ", ".join([f"{quoted(key.name)} AS {quoted(column.name)}", *(quoted(each.name) for each in added)])
            name = quoted(other.name)
            join = f"LEFT JOIN (SELECT {listed} FROM {name}) AS {name} USING ({quoted(column.name)})"
            links.append(Link(other.name, [each.name for each in added], join))
            columns += added
    return replace(
        _view(replace(table, columns=tuple(columns)), policy),
        columns=[each.name for each in table.columns],
        links=links,
        dates=[each.name for each in table.columns if each.type.upper().startswith(("DATE", "TIMESTAMP"))],
    )


def _view(table: Table, policy: SqlPolicy) -> View:
    texts = [table_text(table, policy, examples, types=True) for examples in (_FEW_VALUES, 2, 1, 0)]
    text = next((each for each in texts if text_tokens(each) <= _TABLE_TOKENS), clip(texts[-1], 2 * _TABLE_TOKENS))
    return View(table.name, table.source, table.engine, [each.name for each in table.columns], text)


def rows_named(desk: Desk, name: str) -> Rows | None:
    """The rows that the request names in that file. Read the file first, which says whether the model may see it."""

    def find() -> object:
        request = desk.question.replace(name, " ").replace(name.rpartition("/")[2], " ")
        with suppress(ToolError), Worker(desk.run.abort.within(LOOKING_SECONDS)) as worker:
            return worker.call(f"{__package__}.rows:rows_like", path=str(desk.workspace.locate(name)), request=request)
        return None

    rows: Rows | None = msgspec.convert(desk.look("rows", find), Rows | None, str_keys=True)
    return rows
