"""Answers a question on tables, by reading it off the rows or by a query."""

import re
from pathlib import Path

from longrein.assist.desk import Desk
from longrein.assist.evidence.file_names import named_files
from longrein.assist.evidence.files import nothing_found, open_files, read_opened
from longrein.assist.prompts import FORMS
from longrein.assist.tasks.tables.overview import has_database, named_rows, overview
from longrein.assist.tasks.tables.queries import queried
from longrein.assist.tasks.tables.read_off import compares, read_in_order, read_rows
from longrein.core.tokens import clip
from longrein.formats.kinds import kind_of, may_hold_tables
from longrein.machine.terms import telling_terms
from longrein.machine.text import paragraphs

_NO_QUERY_RAN = (
    "None of my queries ran, so a table may still have it. It helps to name the file and the column.",
    "我写的查询都没能运行，表里可能还是有答案。说出文件名和列名会有帮助。",
)
_SIGNS_NEEDED = 2
_TOO_FEW_TO_COUNT = 2  # rows; in so short a table, "how many" asks for a figure that it holds


def count(desk: Desk) -> str | None:
    answer = _counted(desk)
    outcomes = {each.result.outcome for each in desk.run.state.calls.values() if each.call.name == "sql_query"}
    if answer == nothing_found(desk) and outcomes and "ok" not in outcomes:
        return paragraphs(answer, desk.words(*_NO_QUERY_RAN))
    return answer


def _counted(desk: Desk) -> str | None:
    """The answer from the tables or else the documents, unless it was they that handed over."""
    named = named_files(desk, desk.question)[0]
    if any(not (kind_of(Path(name), peek=False) or may_hold_tables(name)) for name in named):
        return desk.hand_over("look_up")
    if len(named) == 1 and "files_read" in desk.offered and kind_of(Path(named[0]), peek=False) != "sqlite":
        return _in_one_table(desk, named[0])
    return queried(desk, named) or desk.hand_over("look_up")


def _in_one_table(desk: Desk, name: str) -> str | None:
    """The answer from one table, read off its rows or worked out by a query."""
    # A question on the order of rows, or on a few of them, is easy to read off and hard to write in SQL.
    how = desk.classify(FORMS["how"], clip(desk.question, 150))
    opened = open_files(desk, [name])
    if not opened.texts:
        return queried(desk, [name]) or desk.hand_over("look_up")
    if may_hold_tables(name):  # a document has its prose too
        answer = None if how == "reckon" else read_opened(desk, opened)
        return answer or queried(desk, [name]) or desk.hand_over("look_up")
    found = named_rows(desk, name)
    if how == "reckon" and not (found and found.size <= _TOO_FEW_TO_COUNT):
        # Some of the rows would give a wrong count, unless they are all the rows of the two things that it compares.
        answer = queried(desk, [name]) or read_rows(desk, opened, found if found and compares(found) else None)
    else:
        read_off = read_in_order if how == "order" else read_rows
        answer = read_off(desk, opened, found) or queried(desk, [name])
    return answer or nothing_found(desk)


def from_database(desk: Desk) -> str | None:
    """The answer from a database, which no search covers, if the request shares enough of its names and values."""
    if not desk.look("databases", lambda: has_database(desk)) or any(named_files(desk, desk.question)):
        return None
    tables, *clues = overview(desk, [])
    names = re.sub(r"\[.*?\]|\b[A-Z]{3,}\b|--.*", "", tables.partition("\n")[2])  # without examples, types and remarks
    words = re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", names)
    shared = telling_terms(desk.question) & telling_terms(words)
    return queried(desk, []) if len(shared) + len(clues) >= _SIGNS_NEEDED else None
