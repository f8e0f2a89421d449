"""What an extraction tells the user and the model of its table."""

from itertools import islice

import msgspec

from longrein.core.messages import Source, table_data
from longrein.core.words import say
from longrein.kits.extraction.fields import Cell
from longrein.kits.extraction.table import Table
from longrein.machine.text import paragraphs
from longrein.tools.output import Output

SHOWN_ROWS = 20
_MOST_NAMED = 5
_QUERY = "To count, add up or filter the rows, use sql_query with FROM '{}'."
_SAVE = "To count or add up rows, call it again with out, which costs nothing more, and use sql_query."


def summary_of(table: Table, out: str) -> list[str]:
    """Sentences on what was read, and on all that was not."""
    total = len(table.names)
    files = say("count.file" if total == 1 else "count.files", f"{total:,}")
    rows = say("count.row" if table.row_count == 1 else "count.rows", f"{table.row_count:,}")
    said = [
        " ".join([say("files-read", f"{total - table.unread:,}", files), *[say("rows-saved", rows, out)] * bool(out)])
    ]
    troubled = table.unread + table.partly_read
    problems = dict.fromkeys(
        islice((f"{line.path}: {line.problem}" for line in table if line.problem), 200 * bool(troubled))
    )
    said += islice(problems, _MOST_NAMED)
    if troubled > _MOST_NAMED:
        said.append(say("files-with-problems", f"{table.unread:,}", f"{table.partly_read:,}"))
    if empty := [f"{name} {count:,}" for name, count in table.empty.items() if count]:
        said.append(say("empty-cells", ", ".join(empty)))
    if table.noted:
        said.append(say("cells-with-notes", f"{table.noted:,}"))
    said += [say("mixed-currencies", name, ", ".join(each)) for name, each in table.mixed_currencies().items()]
    return said


def output_of(table: Table, out: str, is_for_a_model: bool) -> Output:
    """The summary and the first rows, each cell with its source."""
    columns, *rows = islice(table.rows(as_text=True), SHOWN_ROWS + 1)
    more = say("first-rows-of", SHOWN_ROWS, f"{table.row_count:,}") if table.row_count > SHOWN_ROWS else ""
    places = [[None, *map(_source_of, line.cells.values())] for line in islice(table, SHOWN_ROWS)]
    lines = [" | ".join("" if cell is None else str(cell) for cell in row) for row in (columns, *rows)]
    advice = (_QUERY.format(out.replace("'", "''")) if out else _SAVE) if is_for_a_model else ""
    summary = summary_of(table, out)
    about = {"path": out, "summary": summary, "read_all": not (table.unread or table.partly_read)}
    return Output(
        paragraphs("\n".join(summary), "\n".join([*lines, more]) if is_for_a_model or not out else "", advice),
        kind="table",
        data=table_data(columns, rows, more) | about | {"places": msgspec.to_builtins(places)},
        sources=list(dict.fromkeys(source for row in places for source in row if source)),
        notes=summary if is_for_a_model else (),  # or else they are the answer
    )


def _source_of(cell: Cell) -> Source | None:
    return Source(cell.path, cell.where, cell.quote, cell.page) if cell.quote else None
