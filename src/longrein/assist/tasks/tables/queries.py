"""Has a small model write a query as plain text, since in a call it writes far worse, and runs it."""

import re
from collections.abc import Iterator
from decimal import Decimal

from msgspec.structs import replace

from longrein.assist.checks.answers import not_done, posed
from longrein.assist.desk import Desk
from longrein.assist.prompts import FORMS, REMARKS, Form
from longrein.assist.tasks.tables.overview import overview
from longrein.core.messages import ToolResult
from longrein.core.tokens import clip
from longrein.guards.receipts.check import Evidence, number_receipts
from longrein.guards.receipts.numbers import numbers_in, plain_text
from longrein.machine.terms import searchable
from longrein.machine.text import HAN, paragraphs

_TRIES = 3
_MOST_CLUES = 5
_BEFORE_TOKENS = 120
_QUERY = re.compile(
    r"```(?:sql\w*)?(.*?)(?:```|\Z)|\b((?:SELECT|WITH|INSERT|UPDATE|DELETE|DROP|ALTER)\s.*?)(?:;[ \t]*\n|\Z)", re.DOTALL
)
_FIGURE = re.compile(r"-?\d+(\.\d+)?")
ROWS_TO_SAVE = replace(FORMS["query"], examples=FORMS["query"].examples | FORMS["query to save"].examples)


def queried(desk: Desk, named: list[str]) -> str | None:
    for sql, result in queries(desk, named):
        if result.outcome == "ok" and not result.retry and result.data["rows"]:
            return _worded(desk, sql, result)
        if result.outcome != "ok" and not re.match(r"(?i)[(\s]*(select|with|from)\b", sql):
            return not_done(desk, result)
    return None


def queries(desk: Desk, named: list[str], wanted: Form = FORMS["query"]) -> Iterator[tuple[str, ToolResult]]:
    """Yields each query that the model writes, with its result, for up to three tries."""
    # Each try is asked for afresh, since with its failed query in the conversation the model sends the same again.
    (form, task), tried = _task(desk, named, wanted), list[str]()
    remark = ""
    while task and len(tried) < _TRIES and (sql := _mended(_query_in(desk.ask(form, paragraphs(task, remark))))):
        if form is wanted:  # for DuckDB, whose LIKE tells case apart, which nobody who asks means
            sql = sql.replace(" LIKE '", " ILIKE '")
        quantity = "" if tried else _passed_over(sql, paragraphs(form.instructions, task), desk.question)
        if quantity:
            problem = REMARKS["counts rows"].format(quantity)
        elif sql not in tried:
            yield sql, (result := desk.call("sql_query", sql=sql))
            problem = result.retry or (clip(result.text, 120) if result.outcome != "ok" else "It gave no row.")
        remark = REMARKS["wrong query"].format(sql, problem)
        if len(tried) == 1 and form is wanted:
            task, remark = _without_other_files(desk, sql, task, form), ""
        elif tried:
            remark = REMARKS["simplest query"]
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


def _task(desk: Desk, named: list[str], form: Form) -> tuple[Form, str]:
    """The prompt, with the tables, the question, and the stored values that it names."""
    tables, *clues = overview(desk, named)
    clues = clues[:_MOST_CLUES] if "clues" not in desk.without else []
    today = desk.today()
    before = _query_before(desk, form)
    # Beside the query that it follows, the user's own message does better than the rewritten one.
    question = "\n".join([clip(desk.run.state.input if before else desk.question, 400), *clues])
    if not tables or "DuckDB" in tables.partition("\n")[0]:
        return form, tables and paragraphs(f"{tables}\n{today}", before, f"Question: {question}")
    # The examples would lead it to functions that another engine lacks, and to joins that it does not need.
    instructions = paragraphs(tables, today, REMARKS["one query"])
    return replace(form, instructions=instructions, examples={}), paragraphs(before, question)


def _query_before(desk: Desk, form: Form) -> str:
    """The turn before and its query, for a follow-up such as "and the least?" or a request for a chart."""
    last = desk.last_query
    is_about_it = (desk.is_follow_up and desk.last.sql) or (form is ROWS_TO_SAVE and last.sql)
    if not is_about_it:
        return desk.leant_on and f"The question before: {desk.leant_on}"
    question, sql, answer = (clip(text, _BEFORE_TOKENS) for text in (last.question, last.sql, last.answer))
    return f"The question before: {question}\nIts query: {sql}\nIts answer: {answer}"


def _worded(desk: Desk, sql: str, result: ToolResult) -> str:
    """The result in words: one row as a sentence that holds each of its values, and several as a table."""
    columns, rows = result.data["columns"], result.data["rows"]
    if len(rows) == 1:
        currency = f" Amounts are in {result.data['currency']}." if result.data["currency"] else ""
        desk.facts.append(f"{sql}\nResult: {' | '.join(map(str, rows[0]))}{currency}")
        answer = desk.ask(FORMS["report"], posed(desk, desk.facts[-1]))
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
    """The SQL in a reply, even if it would change data, so that the refusal can tell the user why."""
    if found := _QUERY.search(text):
        return (found[1] or found[2] or "").strip()
    return text if text.lower().startswith("select ") else ""


def _mended(sql: str) -> str:
    """Mends slips with only one reading: a short alias that was never given, a keyword run into a name, an OUTFILE."""
    sql = re.sub(r"(?s)\s+INTO OUTFILE '[^']*'(?!.*\bFROM\b).*", "", sql)
    pieces = re.split(r"""('[^']*'|"[^"]*")""", sql)
    given = set(re.findall(r"\b[a-z]\w?\b(?!\.)", " ".join(pieces[::2]).lower(), re.ASCII))
    for number in range(0, len(pieces), 2):
        piece = re.sub(
            r"(?i)(?<![\w.])([a-z]\d?)\.", lambda at: at[0] if at[1].lower() in given else "", pieces[number]
        )
        pieces[number] = re.sub(rf"\b(FROM|JOIN|WHERE|BY|AND)(?=[{HAN}])", r"\1 ", piece)
    return "".join(pieces)
