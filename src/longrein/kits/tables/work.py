"""A small model's kinds of work with tables, and whether an answer is read off the rows or worked out by a query."""

import re
from pathlib import Path

from longrein.core.tokens import clip
from longrein.formats.kinds import kind_of, may_hold_tables
from longrein.guards.narrow.named import named_files
from longrein.guards.narrow.reading import nothing_found, open_files, read_opened
from longrein.host.terms import telling_terms
from longrein.host.text import paragraphs
from longrein.kits.tables.analyst import Analyst
from longrein.kits.tables.querying import briefing, queried
from longrein.kits.tables.reading_off import compares, named_rows, read_in_order, read_rows
from longrein.kits.tables.saving import SAVING
from longrein.tools.desk import COUNTING, LOOKING, Desk, Form, Work
from longrein.tools.output import as_json

_NO_QUERY_RAN = (
    "None of my queries ran, so a table may still have it. It helps to name the file and the column.",
    "我写的查询都没能运行，表里可能还是有答案。说出文件名和列名会有帮助。",
)
_SIGNS_NEEDED = 2
_TOO_FEW_TO_COUNT = 2  # rows; in so short a table, "how many" asks for a figure that it holds

_FIND, _ORDER, _RECKON = (
    "Read it off certain rows",
    "Take the first, last, next or previous row",
    "Count, add up or rank many rows",
)
HOW = Form(
    "how",
    "Say how each question about a table is answered.",
    [
        ("How many orders were late?", as_json(_RECKON)),
        ("Which stop comes after Mill Lane?", as_json(_ORDER)),
        ("二号仓库的库存有多少？", as_json(_FIND)),
        ("哪个司机跑得最多？", as_json(_RECKON)),
        ("Who is older, Kim or Sam?", as_json(_FIND)),
        ("What did the Leeds shop take in all?", as_json(_RECKON)),
        ("最后一笔是谁经手的？", as_json(_ORDER)),
        ("What was the highest price before May?", as_json(_RECKON)),
        ("一月和二月的运费分别是多少？", as_json(_FIND)),
        ("Who had the van previous to Kim?", as_json(_ORDER)),
        ("Name all the drivers", as_json(_RECKON)),
        ("How many more seats has Oak than Elm?", as_json(_FIND)),
        ("Where did the first trip of May go?", as_json(_ORDER)),
        ("三月一共发了几单？", as_json(_RECKON)),
        ("这台机器的保修期是多久？", as_json(_FIND)),
    ],
    most_tokens=16,
)


def count(desk: Desk) -> str | None:
    answer = _counted(desk)
    outcomes = {each.result.outcome for each in desk.run.state.calls.values() if each.call.name == "sql_query"}
    if answer == nothing_found(desk) and outcomes and "ok" not in outcomes:
        return paragraphs(answer, desk.words(*_NO_QUERY_RAN))
    return answer


def _counted(desk: Desk) -> str | None:
    """Tables first, and then the documents, unless it was they that handed over."""
    named = named_files(desk, desk.question)[0]
    if any(not (kind_of(Path(name), peek=False) or may_hold_tables(name)) for name in named):
        return desk.hand_over(LOOKING)
    if len(named) == 1 and "files_read" in desk.offered and kind_of(Path(named[0]), peek=False) != "sqlite":
        return _in_one_table(desk, named[0])
    return queried(desk, named) or desk.hand_over(LOOKING)


def _in_one_table(desk: Desk, name: str) -> str | None:
    """A question on the order of rows, or on a few of them, is easy to read off and hard to write in SQL."""
    how = desk.choose(HOW, clip(desk.question, 150), (_FIND, _ORDER, _RECKON))
    opened = open_files(desk, [name])
    if not opened.texts:
        return queried(desk, [name]) or desk.hand_over(LOOKING)
    if may_hold_tables(name):  # a document has its prose too
        answer = None if how == _RECKON else read_opened(desk, opened)
        return answer or queried(desk, [name]) or desk.hand_over(LOOKING)
    found = named_rows(desk, name)
    if how == _RECKON and not (found and found.size <= _TOO_FEW_TO_COUNT):
        # Some of the rows would give a wrong count, unless they are all the rows of the two things that it compares.
        answer = queried(desk, [name]) or read_rows(desk, opened, found if found and compares(found) else None)
    else:
        read_off = read_in_order if how == _ORDER else read_rows
        answer = read_off(desk, opened, found) or queried(desk, [name])
    return answer or nothing_found(desk)


def from_database(desk: Desk) -> str | None:
    """A database is in no search. It is asked if the request shares enough with its names and its values."""
    analyst: Analyst = desk.registry.find("sql_query").traits.works_on
    if not desk.look("databases", analyst.has_database) or any(named_files(desk, desk.question)):
        return None
    tables, *clues = briefing(desk, [])
    names = re.sub(r"\[.*?\]|\b[A-Z]{3,}\b|--.*", "", tables.partition("\n")[2])  # without examples, types and remarks
    words = re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", names)
    shared = telling_terms(desk.question) & telling_terms(words)
    return queried(desk, []) if len(shared) + len(clues) >= _SIGNS_NEEDED else None


WORK = [
    Work(
        COUNTING,
        [
            "上个月哪个产品卖得最好？",
            "How many orders were cancelled?",
            "What is the average delivery time?",
            "退货占全部订单的比例是多少？",
            "In scores.csv, who won most often?",
            "Which customers have never paid?",
        ],
        count,
        needs=["sql_query"],
        first_look=from_database,
    ),
    SAVING,
]
