"""A small model writes its query as plain text, since in a call it writes far worse. Code runs it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal

from msgspec.structs import replace

from longrein.core.errors import ToolError
from longrein.core.messages import ToolResult
from longrein.core.tokens import clip
from longrein.guards.narrow.answering import REPORT, not_done, posed
from longrein.guards.receipts.check import Evidence, number_receipts
from longrein.guards.receipts.numbers import numbers_in, plain_text
from longrein.host.patterns import lazy_pattern
from longrein.host.terms import searchable
from longrein.host.text import HAN, paragraphs
from longrein.kits.tables.analyst import Analyst
from longrein.kits.tables.tables import LOOKING_SECONDS
from longrein.kits.tables.tools import COMPACT_SCHEMA_TOKENS
from longrein.tools.desk import Desk, Form

_TRIES = 3
_MOST_CLUES = 5
_BEFORE_TOKENS = 120
_QUERY = lazy_pattern(
    r"```(?:sql\w*)?(.*?)(?:```|\Z)|\b((?:SELECT|WITH|INSERT|UPDATE|DELETE|DROP|ALTER)\s.*?)(?:;[ \t]*\n|\Z)", re.DOTALL
)
_FIGURE = lazy_pattern(r"-?\d+(\.\d+)?")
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
# Asked for a chart, the model would say that it cannot draw, or give every row where totals are wanted.
_FOR_SAVING = [
    (
        f"{_SHOPS}\n\nQuestion: Plot the monthly takings",
        "SELECT strftime(day, '%Y-%m') AS month, sum(amount) AS total FROM sales GROUP BY month ORDER BY month",
    ),
    (
        "The same tables.\n\nQuestion: 把果酱的销售记录导出来",
        "SELECT * FROM sales WHERE item = 'jam'",
    ),
    (
        "The same tables.\n\nThe question before: 什么卖得最好？\n"
        "Its query: SELECT item, sum(packs) AS total FROM sales GROUP BY item ORDER BY total DESC LIMIT 1\n"
        "Its answer: 茶。\n\nQuestion: 做成图",
        "SELECT item, sum(packs) AS total FROM sales GROUP BY item ORDER BY total DESC",
    ),
]
ROWS_TO_SAVE = replace(QUERY, examples=[*QUERY.examples, *_FOR_SAVING])


def queried(desk: Desk, named: list[str]) -> str | None:
    for sql, result in queries(desk, named):
        if result.outcome == "ok" and not result.retry and result.data["rows"]:
            return _worded(desk, sql, result)
        if result.outcome != "ok" and not re.match(r"(?i)[(\s]*(select|with|from)\b", sql):
            return not_done(desk, result)
    return None


def queries(desk: Desk, named: list[str], wanted: Form = QUERY) -> Iterator[tuple[str, ToolResult]]:
    """Each try is asked for afresh, since with its failed query in the conversation the model sends the same again."""
    (form, task), tried = _task(desk, named, wanted), list[str]()
    remark = ""
    while task and len(tried) < _TRIES and (sql := _mended(_query_in(desk.ask(form, paragraphs(task, remark))))):
        if form is wanted:  # for DuckDB, whose LIKE tells case apart, which nobody who asks means
            sql = sql.replace(" LIKE '", " ILIKE '")
        quantity = "" if tried else _passed_over(sql, paragraphs(form.instructions, task), desk.question)
        if quantity:
            problem = f"It counts rows, but each row has its own number of {quantity}. Add those up."
        elif sql not in tried:
            yield sql, (result := desk.call("sql_query", sql=sql))
            problem = result.retry or (clip(result.text, 120) if result.outcome != "ok" else "It gave no row.")
        remark = f"This query is wrong: {sql}\n{problem}\nWrite a different one."
        if len(tried) == 1 and form is wanted:
            task, remark = _without_other_files(desk, sql, task, form), ""
        elif tried:
            remark = "Write the simplest query, with as few tables as will do."
        tried.append("" if quantity else sql)  # one that was only doubted is run if it comes again


def _without_other_files(desk: Desk, sql: str, task: str, form: Form) -> str:
    """The task with only the file that the query began from, so that it joins no other. Empty if there is none."""
    files = dict(re.findall(r'(?m)^"?([^"(\n]+)"?\(.* rows, from (.+)$', task))
    first = re.search(r'(?i)\bFROM\s+"?(\w+)', sql)
    is_one_of_several = first and first[1] in files and len(set(files.values())) > 1
    return _task(desk, [files[first[1]]], form)[1] if first and is_one_of_several else ""


def _passed_over(sql: str, tables: str, question: str) -> str:
    """A column of counts, such as seats, that the question names and that a query which counts rows leaves out."""
    if "count(" not in sql.lower():
        return ""
    used = set(re.findall(r"\w+", sql.lower()))
    lines = [line.lower() for line in tables.splitlines() if line.partition("(")[0].lower() in used]
    quantities = set(re.findall(r"\b(\w+s) (?:big)?int", " ".join(lines)))
    return min(quantities & set(re.findall(r"\w+", question.lower())) - used, default="")


def briefing(desk: Desk, named: list[str]) -> list[str]:
    analyst: Analyst = desk.registry.find("sql_query").traits.works_on

    def find() -> list[str]:
        abort = desk.run.abort.within(LOOKING_SECONDS)
        with suppress(ToolError):
            return analyst.briefing(desk.question, named, desk.run, abort, COMPACT_SCHEMA_TOKENS)
        return [""]

    return list(desk.look("tables", find))


def _task(desk: Desk, named: list[str], form: Form) -> tuple[Form, str]:
    """The prompt, with the tables, the question, and the stored values that it names."""
    tables, *clues = briefing(desk, named)
    clues = clues[:_MOST_CLUES] if "clues" not in desk.without else []
    today = desk.today()
    before = _query_before(desk, form)
    # Beside the query that it follows, the user's own message does better than the rewritten one.
    question = "\n".join([clip(desk.run.state.input if before else desk.question, 400), *clues])
    if not tables or "DuckDB" in tables.partition("\n")[0]:
        return form, tables and paragraphs(f"{tables}\n{today}", before, f"Question: {question}")
    # The examples would lead it to functions that another engine lacks, and to joins that it does not need.
    instructions = paragraphs(tables, today, "Answer the question with one query, and nothing else.")
    return replace(form, instructions=instructions, examples=()), paragraphs(before, question)


def _query_before(desk: Desk, form: Form) -> str:
    """For a follow-up such as "and the least?", which is a small change to that query. A chart is mostly one."""
    last = desk.last_query
    is_about_it = (desk.is_follow_up and desk.last.sql) or (form is ROWS_TO_SAVE and last.sql)
    if not is_about_it:
        return desk.leant_on and f"The question before: {desk.leant_on}"
    question, sql, answer = (clip(text, _BEFORE_TOKENS) for text in (last.question, last.sql, last.answer))
    return f"The question before: {question}\nIts query: {sql}\nIts answer: {answer}"


def _worded(desk: Desk, sql: str, result: ToolResult) -> str:
    """One row goes into a sentence, which must hold each of its values. Several are shown as they are."""
    columns, rows = result.data["columns"], result.data["rows"]
    if len(rows) == 1:
        currency = f" Amounts are in {result.data['currency']}." if result.data["currency"] else ""
        desk.facts.append(f"{sql}\nResult: {' | '.join(map(str, rows[0]))}{currency}")
        answer = desk.ask(REPORT, posed(desk, desk.facts[-1]))
        receipts = list(number_receipts(answer, [Evidence("result", f"{desk.facts[-1]}\n{desk.question}")]))
        left_out = {
            name: cell for name, cell in zip(columns, rows[0], strict=True) if cell and not _is_in(cell, answer)
        }
        if answer and all(each.source for each in receipts):
            if not left_out:
                return answer
            if all(map(_FIGURE.fullmatch, left_out.values())) and not all(map(_is_figure_or_empty, rows[0])):
                figures = "; ".join(f"{name}: {cell}" for name, cell in left_out.items())
                return answer + desk.words(f" ({figures})", f"（{figures}）")  # it has named who, and not how much
        if len(columns) == 1 and rows[0][0]:
            return str(rows[0][0])
    lines = [columns, ["---" for _ in columns], *rows]
    table = "\n".join(f"| {' | '.join(_cell_text(cell) for cell in line)} |" for line in lines)
    desk.facts.append(table)
    return paragraphs(
        table,
        result.data["more"] and desk.words(f"These are the first {len(rows)} rows.", f"以上是前 {len(rows)} 行。"),
    )


def _is_figure_or_empty(cell: str | None) -> bool:
    return not cell or bool(_FIGURE.fullmatch(cell))


def _is_in(cell: str, answer: str) -> bool:
    if _FIGURE.fullmatch(cell):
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
    """Slips that have only one reading: a short alias that was never given, a keyword run into a name, an OUTFILE."""
    sql = re.sub(r"(?s)\s+INTO OUTFILE '[^']*'(?!.*\bFROM\b).*", "", sql)
    pieces = re.split(r"""('[^']*'|"[^"]*")""", sql)
    given = set(re.findall(r"\b[a-z]\w?\b(?!\.)", " ".join(pieces[::2]).lower(), re.ASCII))
    for number in range(0, len(pieces), 2):
        piece = re.sub(
            r"(?i)(?<![\w.])([a-z]\d?)\.", lambda at: at[0] if at[1].lower() in given else "", pieces[number]
        )
        pieces[number] = re.sub(rf"\b(FROM|JOIN|WHERE|BY|AND)(?=[{HAN}])", r"\1 ", piece)
    return "".join(pieces)
