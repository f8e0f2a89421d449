"""Has a small model read an answer off the rows of a table that the request means."""

from longrein.assist.checks.answers import read
from longrein.assist.desk import Desk
from longrein.assist.evidence.files import Opened
from longrein.assist.prompts import FORMS
from longrein.assist.tasks.tables.table_rows import NamedRows
from longrein.core.tokens import clip, text_tokens
from longrein.machine.text import paragraphs

_SHORT_TOKENS = 800  # of a table that is shown whole, beside the rows that are named


def read_rows(desk: Desk, opened: Opened, found: NamedRows | None) -> str | None:
    """The answer from the rows that are named; and from the whole table, if it is short."""
    if not (found and found.meant):
        return _read_whole(desk, opened)
    [whole] = opened.texts.values()
    is_short = opened.is_whole and text_tokens(whole) <= _SHORT_TOKENS
    if is_short and not found.has_headings:
        return _read_whole(desk, opened)
    lines = [found.texts[number] for number in found.meant]
    if any(len(group.rows) > 2 for group in found.groups):
        lines += [f"Rows that have {group.name}: {len({*group.rows} & {*found.meant})}" for group in found.groups]
    _put_on_record(desk, opened, found, found.meant)
    material = (
        paragraphs(whole, "The rows that the question names:\n" + "\n".join(lines)) if is_short else "\n".join(lines)
    )
    return read(desk, material, FORMS["read off"])


def read_in_order(desk: Desk, opened: Opened, found: NamedRows | None) -> str | None:
    """The answer from the table's two ends, and from the neighbours of the row that is named."""
    if not found or compares(found):
        return read_rows(desk, opened, found)
    places = {"The first row": found.ends[0]}
    if found.groups:
        group = found.groups[0]
        name = clip(group.name, 12)
        places[f"The row before {name}"] = group.before
        if len(group.rows) == 1:
            places[f"The row of {name}"] = group.rows[0]
        else:
            places |= {f"The first row of {name}": group.rows[0], f"The last row of {name}": group.rows[-1]}
        places[f"The row after {name}"] = group.after
    places["The last row"] = found.ends[1]
    _put_on_record(desk, opened, found, sorted(set(places.values()) - {0}))
    return read(
        desk, "\n".join(f"{place}: {found.texts[row]}" for place, row in places.items() if row), FORMS["read off"]
    )


def compares(found: NamedRows) -> bool:
    """Whether the request names two things that no row has together."""
    return len(found.groups) > 1 and set(found.groups[0].rows).isdisjoint(found.groups[1].rows)


def _read_whole(desk: Desk, opened: Opened) -> str | None:
    if not opened.is_whole:
        return None
    return read(desk, "".join(opened.texts.values()), FORMS["read off"])


def _put_on_record(desk: Desk, opened: Opened, found: NamedRows, rows: list[int]) -> None:
    """Fetches rows beyond the page that was read by a call, so that each figure has its receipt."""
    if not opened.is_whole:
        desk.call("sql_query", sql=f"SELECT * FROM {found.grid} WHERE row IN ({', '.join(map(str, rows))})")
