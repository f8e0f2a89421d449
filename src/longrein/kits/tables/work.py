"""A small model's way with tables. It writes its query as plain text: in a call it writes far worse."""

import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

from msgspec.structs import replace

from longrein.core.errors import ToolError
from longrein.core.messages import ToolResult
from longrein.core.tokens import clip
from longrein.formats.kinds import kind_of, may_hold_tables
from longrein.guards.narrow.answering import REPORT, not_done, posed
from longrein.guards.narrow.arguments import calls_for
from longrein.guards.narrow.named import named_files
from longrein.guards.narrow.reading import nothing_found, open_files
from longrein.guards.receipts.check import Evidence, number_receipts
from longrein.guards.receipts.numbers import numbers_in, plain_text
from longrein.host.patterns import lazy_pattern
from longrein.host.terms import searchable, telling_terms
from longrein.host.text import HAN, paragraphs
from longrein.kits.tables.analyst import Analyst
from longrein.kits.tables.reading_off import named_rows, read_in_order, read_rows
from longrein.kits.tables.tools import COMPACT_SCHEMA_TOKENS
from longrein.tools.desk import COUNTING, LOOKING, Desk, Form, Work
from longrein.tools.output import as_json

_TRIES = 3
_MOST_CLUES = 5
_SIGNS_NEEDED = 2
_TOO_FEW_TO_COUNT = 2  # rows; in so short a table, "how many" asks for a figure that it holds
_LOOKING_SECONDS = 30
_QUERY = lazy_pattern(
    r"```(?:sql\w*)?(.*?)(?:```|\Z)|\b((?:SELECT|WITH|INSERT|UPDATE|DELETE|DROP|ALTER)\s.*?)(?:;[ \t]*\n|\Z)", re.DOTALL
)
_SHOPS = (
    "Tables (DuckDB SQL):\nshops(id INTEGER, name TEXT, town TEXT ['Leeds', 'York'])\n"
    "sales(shop_id INTEGER REFERENCES shops.id, day DATE [2025-01-02 to 2025-12-30], "
    "item TEXT ['tea', 'jam'], packs INTEGER, amount DECIMAL)"
)
QUERY = Form(
    "query",
    "Answer the question with one SQL query on the tables that it comes with, and nothing else.",
    [
        (
            f"{_SHOPS}\n\nQuestion: Which shop sold the most, and how much?",
            "SELECT s.name, sum(x.amount) AS total FROM sales x JOIN shops s ON x.shop_id = s.id "
            "GROUP BY s.name ORDER BY total DESC LIMIT 1",
        ),
        (
            "The same tables.\n\nQuestion: 三月卖了几单茶？",
            "SELECT count(*) FROM sales WHERE month(day) = 3 AND item = 'tea'",
        ),
        (
            "The same tables.\n\nQuestion: How many packs of jam went out in 2025?",
            "SELECT sum(packs) FROM sales WHERE year(day) = 2025 AND item = 'jam'",
        ),
        (
            "The same tables.\n\nQuestion: 果酱占销售额的百分之几？保留两位小数。",
            "SELECT round(100.0 * sum(CASE WHEN item = 'jam' THEN amount ELSE 0 END) / sum(amount), 2) FROM sales",
        ),
        (
            "The same tables.\n\nQuestion: Which was sold more often in May, tea or jam?",
            "SELECT item, count(*) AS times FROM sales WHERE item IN ('tea', 'jam') AND month(day) = 5 "
            "GROUP BY item ORDER BY times DESC LIMIT 1",
        ),
        (
            "The same tables.\n\nQuestion: Name the shops with no sales.",
            "SELECT name FROM shops WHERE id NOT IN (SELECT shop_id FROM sales)",
        ),
        (
            "The same tables.\n\nQuestion: Which items were sold both before June and after it?",
            "SELECT item FROM sales WHERE month(day) < 6 INTERSECT SELECT item FROM sales WHERE month(day) > 6",
        ),
        (
            'Tables (DuckDB SQL):\n"车辆"("车号" TEXT, "司机" TEXT)\n'
            '"出车"("车号" TEXT, "日期" DATE, "里程" INTEGER)\n\n'
            "Question: 五月谁跑得最远？",
            'SELECT a."司机", sum(b."里程") AS total FROM "出车" b JOIN "车辆" a ON b."车号" = a."车号" '
            'WHERE month(b."日期") = 5 GROUP BY a."司机" ORDER BY total DESC LIMIT 1',
        ),
    ],
    most_tokens=300,
    heeds_user=True,
)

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


def _queried(desk: Desk, named: list[str]) -> str | None:
    for sql, result in _queries(desk, named):
        if result.outcome == "ok" and not result.retry and result.data["rows"]:
            return _worded(desk, sql, result)
        if result.outcome != "ok" and not re.match(r"(?i)[(\s]*(select|with|from)\b", sql):
            return not_done(desk, result)
    return None


def count(desk: Desk) -> str | None:
    """Tables first, and then the documents, unless it was they that handed over."""
    named = named_files(desk, desk.question)[0]
    if any(not (kind_of(Path(name), peek=False) or may_hold_tables(name)) for name in named):
        return desk.hand_over(LOOKING)
    if len(named) == 1 and "files_read" in desk.offered and kind_of(Path(named[0]), peek=False) != "sqlite":
        return _in_one_table(desk, named[0])
    return _queried(desk, named) or desk.hand_over(LOOKING)


def _in_one_table(desk: Desk, name: str) -> str | None:
    """A question on the order of rows, or on a few of them, is easy to read off and hard to write in SQL."""
    how = desk.choose(HOW, clip(desk.question, 150), (_FIND, _ORDER, _RECKON))
    opened = open_files(desk, [name])
    if not opened.texts:
        return _queried(desk, [name]) or desk.hand_over(LOOKING)
    found = named_rows(desk, name)
    if how == _RECKON and not (found and found.size <= _TOO_FEW_TO_COUNT):
        answer = _queried(desk, [name]) or read_rows(desk, opened, None)
    else:
        read_off = read_in_order if how == _ORDER else read_rows
        answer = read_off(desk, opened, found) or _queried(desk, [name])
    return answer or nothing_found(desk)


def from_database(desk: Desk) -> str | None:
    """A database is in no search. It is asked if the request shares enough with its names and its values."""
    analyst: Analyst = desk.registry.find("sql_query").traits.works_on
    if not desk.look("databases", analyst.has_database) or any(named_files(desk, desk.question)):
        return None
    tables, *clues = _briefing(desk, [])
    names = re.sub(r"\[.*?\]|\b[A-Z]{3,}\b|--.*", "", tables.partition("\n")[2])  # without examples, types and remarks
    words = re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", names)
    shared = telling_terms(desk.question) & telling_terms(words)
    return _queried(desk, []) if len(shared) + len(clues) >= _SIGNS_NEEDED else None


def _queries(desk: Desk, named: list[str]) -> Iterator[tuple[str, ToolResult]]:
    """Each try is asked for afresh, since with its failed query in the conversation the model sends the same again."""
    (form, task), tried = _task(desk, named), list[str]()
    remark = ""
    while task and len(tried) < _TRIES and (sql := _mended(_query_in(desk.ask(form, paragraphs(task, remark))))):
        if form is QUERY:  # for DuckDB, whose LIKE tells case apart, which nobody who asks means
            sql = sql.replace(" LIKE '", " ILIKE '")
        quantity = "" if tried else _passed_over(sql, paragraphs(form.instructions, task), desk.question)
        if quantity:
            problem = f"It counts rows, but each row has its own number of {quantity}. Add those up."
        elif sql not in tried:
            yield sql, (result := desk.call("sql_query", sql=sql))
            problem = result.retry or (clip(result.text, 120) if result.outcome != "ok" else "It gave no row.")
        remark = f"This query is wrong: {sql}\n{problem}\nWrite a different one."
        if tried:
            remark = "Write the simplest query, with as few tables as will do."
        tried.append("" if quantity else sql)  # one that was only doubted is run if it comes again


def _passed_over(sql: str, tables: str, question: str) -> str:
    """A column of counts, such as seats, that the question names and that a query which counts rows leaves out."""
    if "count(" not in sql.lower():
        return ""
    used = set(re.findall(r"\w+", sql.lower()))
    lines = [line.lower() for line in tables.splitlines() if line.partition("(")[0].lower() in used]
    quantities = set(re.findall(r"\b(\w+s) (?:big)?int", " ".join(lines)))
    return min(quantities & set(re.findall(r"\w+", question.lower())) - used, default="")


def _briefing(desk: Desk, named: list[str]) -> list[str]:
    analyst: Analyst = desk.registry.find("sql_query").traits.works_on

    def find() -> list[str]:
        abort = desk.run.abort.within(_LOOKING_SECONDS)
        with suppress(ToolError):
            return analyst.briefing(desk.question, named, desk.run, abort, COMPACT_SCHEMA_TOKENS)
        return [""]

    return list(desk.look("tables", find))


def _task(desk: Desk, named: list[str]) -> tuple[Form, str]:
    """The prompt, with the tables, the question, and the stored values that it names."""
    tables, *clues = _briefing(desk, named)
    clues = clues[:_MOST_CLUES] if "clues" not in desk.without else []
    today = desk.today()
    question = "\n".join([clip(desk.question, 400), *clues])
    if not tables or "DuckDB" in tables.partition("\n")[0]:
        return QUERY, tables and f"{tables}\n{today}\n\nQuestion: {question}"
    # The examples would lead it to functions that another engine lacks, and to joins that it does not need.
    instructions = paragraphs(tables, today, "Answer the question with one query, and nothing else.")
    return replace(QUERY, instructions=instructions, examples=()), question


def _worded(desk: Desk, sql: str, result: ToolResult) -> str:
    """One row goes into a sentence, which must hold each of its values. Several are shown as they are."""
    columns, rows = result.data["columns"], result.data["rows"]
    if len(rows) == 1:
        currency = f" Amounts are in {result.data['currency']}." if result.data["currency"] else ""
        desk.facts.append(f"{sql}\nResult: {' | '.join(map(str, rows[0]))}{currency}")
        answer = desk.ask(REPORT, posed(desk, desk.facts[-1]))
        receipts = list(number_receipts(answer, [Evidence("result", f"{desk.facts[-1]}\n{desk.question}")]))
        if answer and all(each.source for each in receipts) and all(_is_in(cell, answer) for cell in rows[0] if cell):
            return answer
        if len(columns) == 1 and rows[0][0]:
            return str(rows[0][0])
    lines = [columns, ["---" for _ in columns], *rows]
    table = "\n".join(f"| {' | '.join(_cell_text(cell) for cell in line)} |" for line in lines)
    desk.facts.append(table)
    return paragraphs(
        table,
        result.data["more"] and desk.words(f"These are the first {len(rows)} rows.", f"以上是前 {len(rows)} 行。"),
    )


def _is_in(cell: str, answer: str) -> bool:
    if re.fullmatch(r"-?\d+(\.\d+)?", cell):
        return any(number.could_be(abs(Decimal(cell))) for number in numbers_in(plain_text(answer)))
    return searchable(cell) in searchable(answer)


def _cell_text(cell: str | None) -> str:
    return " ".join((cell or "").split()).replace("|", "\\|")


def _query_in(text: str) -> str:
    """One that would change data is passed on too, so that the refusal tells the user why it cannot be done."""
    if found := _QUERY.search(text):
        return (found[1] or found[2] or "").strip()
    return text if text.lower().startswith("select ") else ""


def _mended(sql: str) -> str:
    """Two slips that have only one reading: a short alias that was never given, and a keyword run into a name."""
    pieces = re.split(r"""('[^']*'|"[^"]*")""", sql)
    given = set(re.findall(r"\b[a-z]\w?\b(?!\.)", " ".join(pieces[::2]).lower(), re.ASCII))
    for number in range(0, len(pieces), 2):
        piece = re.sub(
            r"(?i)(?<![\w.])([a-z]\d?)\.", lambda at: at[0] if at[1].lower() in given else "", pieces[number]
        )
        pieces[number] = re.sub(rf"\b(FROM|JOIN|WHERE|BY|AND)(?=[{HAN}])", r"\1 ", piece)
    return "".join(pieces)


def save(desk: Desk) -> str | None:
    """The query is drafted as any other, and the model then fills in only the rest."""
    named = [name for name in named_files(desk, desk.question)[0] if kind_of(Path(name), peek=False)]
    sql = next((sql for sql, result in _queries(desk, named) if result.outcome == "ok" and not result.retry), "")
    tools = [desk.registry.find(name) for name in ("chart", "sql_export") if name in desk.offered]
    if not sql or not (calls := calls_for(desk, tools, 'For sql, write just "-".', least=1)):
        return None
    result = desk.call(calls[0].name, **calls[0].arguments | {"sql": sql})
    if result.outcome != "ok":
        return not_done(desk, result)
    return desk.words(f"Saved {result.data['path']}.", f"已保存 {result.data['path']}。")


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
    Work(
        "Draw a chart or export rows",
        ["按月份画个销量柱状图", "Export the unpaid invoices to Excel"],
        save,
        needs=["chart", "sql_export"],
        confirmation="Does it ask for a file to be made, or for a chart?",
    ),
]
