"""A small model reads an answer off a table. Code finds the rows that are meant, and sets them before it."""

from contextlib import suppress

import msgspec

from longrein.core.errors import ToolError
from longrein.core.tokens import clip, text_tokens
from longrein.guards.narrow.answering import NOT_FOUND, read
from longrein.guards.narrow.reading import Opened
from longrein.host.text import paragraphs
from longrein.kits.tables.analyst import Analyst
from longrein.kits.tables.tables import LOOKING_SECONDS, NamedRows
from longrein.tools.desk import Desk, Form

_SHORT_TOKENS = 800  # of a table that is shown whole, beside the rows that are named

READ_OFF = Form(
    "read off",
    "Answer the question from the table's cells, in one sentence. Copy each cell exactly and in full. "
    f"Write any calculation as an equation. If no cell has the answer, reply {NOT_FOUND}.",
    [
        (
            "Driver: Kim Larsen | Depot: Hull (East) | Age: 41\nDriver: Sam Oduya | Depot: York | Age: 37\n\n"
            "Question: who is younger, kim or sam?",
            "Sam Oduya, at 37, is younger than Kim Larsen, at 41.",
        ),
        (
            "线路: 2 号线 | 上月_班次: 1,240 | 上月_准点率: 96.50% | 本月_班次: 1,315 | 本月_准点率: 97.10%\n\n"
            "问题：2 号线上个月跑了多少趟，准点率如何？",
            "2 号线上月的班次是 1,240，准点率是 96.50%。",
        ),
        (
            "The first row: Stop: Quay | Town: Hull, England\n"
            "The row before Mill Lane: Stop: Old Bridge | Town: Hessle, England\n"
            "The row of Mill Lane: Stop: Mill Lane | Town: Ferriby, England\n"
            "The row after Mill Lane: Stop: Park Gate | Town: Brough, England\n"
            "The last row: Stop: Depot | Town: Goole, England\n\nQuestion: which town comes next from mill lane?",
            "After Mill Lane comes Park Gate, in Brough, England.",
        ),
        (
            "A1: 名称 | 青溪书屋 | 是否收费 | 否\nA2: 简介 | 由旧粮仓改建的乡村图书馆，藏书两万册，周末有儿童故事会\n\n"
            "问题：青溪书屋是个什么地方？要钱吗？",
            "青溪书屋是由旧粮仓改建的乡村图书馆，藏书两万册，周末有儿童故事会。是否收费：否。",
        ),
        ("Room: Oak | Chairs: 10\n\nQuestion: Who has the key to Oak?", NOT_FOUND),
    ],
    most_tokens=260,
    heeds_user=True,
)


def named_rows(desk: Desk, name: str) -> NamedRows | None:
    """Call it only once the file has been read, which says whether the model may see it."""
    analyst: Analyst = desk.registry.find("sql_query").traits.works_on

    def find() -> object:
        request = desk.question.replace(name, " ").replace(name.rpartition("/")[2], " ")
        with suppress(ToolError):
            return analyst.rows_named(name, request, desk.run, desk.run.abort.within(LOOKING_SECONDS))
        return None

    found: NamedRows | None = msgspec.convert(desk.look("named rows", find), NamedRows | None, str_keys=True)
    return found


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
    return read(desk, material, READ_OFF)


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
    return read(desk, "\n".join(f"{place}: {found.texts[row]}" for place, row in places.items() if row), READ_OFF)


def compares(found: NamedRows) -> bool:
    """Whether the request names two things that no row has together."""
    return len(found.groups) > 1 and set(found.groups[0].rows).isdisjoint(found.groups[1].rows)


def _read_whole(desk: Desk, opened: Opened) -> str | None:
    if not opened.is_whole:
        return None
    return read(desk, "".join(opened.texts.values()), READ_OFF)


def _put_on_record(desk: Desk, opened: Opened, found: NamedRows, rows: list[int]) -> None:
    """Rows from beyond the page that was read are fetched by a call, so that each figure has its receipt."""
    if not opened.is_whole:
        desk.call("sql_query", sql=f"SELECT * FROM {found.grid} WHERE row IN ({', '.join(map(str, rows))})")
