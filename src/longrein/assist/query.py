"""Has a small model write a query, and runs it. It is written as plain text, since in a call it comes out far worse."""

import re
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from longrein.assist.checks.answers import NOT_FOUND, not_done
from longrein.assist.checks.queries import (
    counting,
    drop_the_100,
    how_it_was_got,
    hundredfold,
    ignored,
    is_of_two_columns,
    mended,
    tables_in,
    tree_of,
    values_tested,
)
from longrein.assist.desk import Desk, Failure
from longrein.assist.evidence.tables import Overview, View
from longrein.assist.evidence.values import Mention
from longrein.assist.prompts import FORMS, REMARKS
from longrein.core.messages import Json
from longrein.core.tokens import clip
from longrein.guards.receipts.check import undated
from longrein.kits.extraction.fields import FILE
from longrein.kits.tables.schema_text import DIALECTS, written
from longrein.kits.tables.tables import literal
from longrein.machine.terms import searchable
from longrein.machine.text import HAN, paragraphs

_TRIES = (True, False, True)  # whether each is thought about
_MOST_CLUES = 5
_NO_ROW = ("I found no row that fits.", "没有找到符合条件的行。")
_NO_FIT = (
    "I could not find that, since none of my queries fits the question. It helps to name the file and the column.",
    "没有找到答案，我写的查询都对不上这个问题。说出文件名和列名会有帮助。",
)
_QUERY = re.compile(
    r"```(?:sql\w*)?(.*?)(?:```|\Z)|\b((?:SELECT|WITH|INSERT|UPDATE|DELETE|DROP|ALTER)\s.*?)(?:;|\n\n|\n(?=[A-Z][a-z])|\Z)",
    re.DOTALL,
)


class Tried(Struct, frozen=True):
    answer: str = ""
    problem: str = ""  # for which the model is asked again
    empty: str = ""  # how the query came to find no row, which may be the truth


class Asking(Struct, frozen=True):
    """A question on some tables.

    Args:
        rows: For a table that is in no file, the clause that gives it to a query.
        source: What to call that table in the answer.
    """

    desk: Desk
    seen: Overview
    shown: Sequence[View]
    rows: str = ""
    source: str = ""

    def answer(self) -> str | None:
        """The result, and how it was got. None if the model finds that the tables lack what is asked for."""
        desk, engine, remark = self.desk, self.shown[0].engine, ""
        # The examples would lead it to functions that another engine lacks.
        form = FORMS["query"] if engine == "duckdb" else replace(FORMS["query"], examples={})
        text, empty, last = self._prompt(), "", ""
        for attempt, thinks in enumerate(_TRIES):
            # Each try is asked for afresh, since with its failed query as a turn the model sends the same again.
            reply = desk.ask(form, paragraphs(text, remark), thinks)
            if not (said := _respelled(_query_in(reply), engine)):
                if not attempt and NOT_FOUND in reply.upper():
                    return None
                if attempt:
                    break
                continue  # after a thought it may answer in prose, with a figure that no query gave
            sql = self._without_stray_100(mended(said, self.shown, self._clues))
            if empty and self._drops_a_named_value(last, sql):
                break
            tried, last = self._tried(sql), sql
            if tried.answer:
                return tried.answer
            empty = empty or tried.empty
            if not tried.problem:
                break
            remark = REMARKS["wrong query"].format(said, clip(tried.problem, 120))
        # Not None, since sent on to the documents it would work some figure out of them.
        return Failure(paragraphs(desk.words(*_NO_ROW), empty) if empty else desk.words(*_NO_FIT))

    def _tried(self, sql: str) -> Tried:
        desk = self.desk
        result = desk.call("sql_query", sql=self._whole(sql))
        if result.outcome != "ok" and not re.match(r"(?i)[(\s]*(select|with|from)\b", sql):
            return Tried(not_done(desk, result))
        if result.outcome != "ok":  # DuckDB's advice to take any value would give a ranking by chance
            return Tried(problem="\n".join(line for line in result.text.splitlines() if "ANY_VALUE" not in line))
        if problem := self._problem(sql, result.data):
            return Tried(problem=problem)
        rows = self._rows_used(sql)
        how = self._how(sql, result.data, rows)
        if rows == "0" or all(cell is None for row in result.data["rows"] for cell in row):
            value = self._made_up(sql)  # asked again for no reason, it would turn a condition round to get a row
            return Tried(problem=value and (result.retry or REMARKS["no row"].format(value)), empty=how)
        if result.retry:
            return Tried(problem=result.retry)
        desk.sql = self._whole(sql)
        desk.facts.append(shown := _shown(desk, result.data))
        return Tried(paragraphs(shown, how))

    @property
    def _names(self) -> set[str]:
        return {name for view in self.shown for name in (view.name, *(link.table for link in view.links))}

    @property
    def _clues(self) -> list[Mention]:
        """The stored values that the request may mean."""
        columns = {name for view in self.shown for name in view.all_columns}
        named = (*self.seen.mentions, *self.seen.hints)
        return [each for each in named if each.table in self._names and each.column in columns]

    def _prompt(self) -> str:
        desk = self.desk
        clues = dict.fromkeys(f"There is {written(each.column)} = {literal(each.value)}." for each in self._clues)
        tables = [f"Tables ({DIALECTS[self.shown[0].engine]} SQL):", *(view.text for view in self.shown)]
        tables += [desk.today()] if undated(desk.question) == desk.question else []  # or it tests for today as well
        question = [f"Question: {clip(desk.question, 400)}"]
        question += [f"({desk.gist})"] if desk.gist and desk.is_in_chinese and not desk.turns else []
        question += [REMARKS["goes on"]] if desk.has_just_queried(self.shown[0].name) else []
        question += list(clues)[:_MOST_CLUES]
        view = self.shown[0]
        if FILE in view.columns and view.source and view.source in desk.question:  # it would look in that column
            question.append(REMARKS["whole table"].format(view.source, written(view.name)))
        question += [REMARKS["only the rows"]] if desk.is_first_step else []
        return paragraphs("\n".join(tables), desk.earlier(with_queries=True), "\n".join(question))

    def _without_stray_100(self, sql: str) -> str:
        """The query without a factor of 100, which leaks from the examples' percentage into any ratio."""
        desk, engine = self.desk, self.shown[0].engine
        if not (tree := tree_of(sql, engine)) or "evidence" in desk.without:
            return sql
        for products in hundredfold(tree):
            is_twice = len(products) == 2 and products[1].find_ancestor(type(products[0]))
            if is_twice or (
                is_of_two_columns(products[0]) and desk.classify(FORMS["ratio"], desk.gist or None) == "amount"
            ):
                drop_the_100(products[0])
                sql = tree.sql(engine)
        return sql

    def _drops_a_named_value(self, last: str, sql: str) -> bool:
        """Whether a query that follows one with no rows has only put other values in place of one of the user's."""
        before, now = (values_tested(tree_of(each, self.shown[0].engine)) for each in (last, sql))
        is_mended = any(each.value in now and each.value not in before for each in self._clues)
        named = [searchable(each) for each in before if any(map(str.isalpha, each))]
        asked, kept = searchable(self.desk.question), searchable(" ".join(now))
        return not is_mended and any(each in asked and each not in kept for each in named)

    def _made_up(self, sql: str) -> str:
        """A value that the query tests for, and that is neither stored nor plainly the user's."""
        tested, clues = values_tested(tree_of(sql, self.shown[0].engine)), {each.value for each in self._clues}
        asked = self.desk.requested() if clues <= set(tested) else ""
        stored = " ".join(view.text for view in self.shown)
        return next((each for each in tested if not (each in asked or each in clues or literal(each) in stored)), "")

    def _whole(self, sql: str) -> str:
        return f"WITH {self.rows} " + re.sub(r"(?i)^WITH\b", ",", sql) if self.rows else sql

    def _problem(self, sql: str, result: Json) -> str:
        desk, tree = self.desk, tree_of(sql, self.shown[0].engine)
        if tree and not (used := tables_in(tree, self.seen.tables)):
            return REMARKS["no table"]
        value = (
            ignored(tree, used, self._names, self.seen.mentions) if tree and "evidence" not in desk.without else None
        )
        if value:
            return REMARKS["ignores"].format(literal(value.value), written(value.column), written(value.table))
        has_several = len({tuple(row) for row in result["rows"]}) > 1 and not desk.is_first_step
        is_for_one = has_several and desk.classify(FORMS["shape"]) == "one"
        return REMARKS["several rows"] if is_for_one else ""

    def _rows_used(self, sql: str) -> str:
        engine = self.shown[0].engine
        count = (tree := tree_of(sql, engine)) and counting(tree, tables_in(tree, self.seen.tables))
        counted = self.desk.call("sql_query", sql=self._whole(count.sql(engine))).data.get("rows") if count else None
        return str(counted[0][0]) if counted else ""

    def _how(self, sql: str, result: Json, rows: str) -> str:
        desk, engine = self.desk, self.shown[0].engine
        if not (tree := tree_of(sql, engine)):
            return f"`{sql}`"
        used = tables_in(tree, self.seen.tables)
        files = [view.source for view in self.seen.tables]
        names = [view.source if files.count(view.source) == 1 and engine == "duckdb" else view.name for view in used]
        currency = result["currency"] and desk.words(f" (in {result['currency']})", f"（{result['currency']}）")
        return how_it_was_got(desk, tree, (self.source or ", ".join(names)) + currency, rows)


def _shown(desk: Desk, result: Json) -> str:
    """The result in code's words, since the question's own would make any figure look like its answer."""
    rows = [[_cell(cell or "") for cell in row] for row in result["rows"]]
    columns = [name.replace("count_star()", "count").replace('"', "").replace("|", "\\|") for name in result["columns"]]
    columns = [desk.words("result", "结果") if "((" in name or "CASE" in name else name for name in columns]
    if len(rows) == 1:
        return "; ".join(f"{name}: {cell}" for name, cell in zip(columns, rows[0], strict=True))
    table = "\n".join(f"| {' | '.join(line)} |" for line in (columns, ["---"] * len(columns), *rows))
    more = result["more"] and desk.words(f"These are the first {len(rows)} rows.", f"以上是前 {len(rows)} 行。")
    return paragraphs(table, more)


def _cell(text: str) -> str:
    is_unrounded = re.fullmatch(r"-?[1-9]\d*\.\d{9,}", text)  # as a mean is
    return f"{float(text):.4f}".rstrip("0").rstrip(".") if is_unrounded else " ".join(text.split()).replace("|", "\\|")


def _query_in(text: str) -> str:
    """The SQL in a reply, even if it would change data, so that the refusal can tell the user why."""
    if found := _QUERY.search(text):
        return (found[1] or found[2] or "").strip().removesuffix(";")
    return text if text.lower().startswith("select ") else ""


def _respelled(sql: str, engine: str) -> str:
    """Mends slips with only one reading: a short alias that was never given, a keyword run into a name, an OUTFILE."""
    sql = re.sub(r"(?s)\s+INTO OUTFILE '[^']*'(?!.*\bFROM\b).*", "", sql)
    pieces = re.split(r"""('[^']*'|"[^"]*")""", sql)
    given = set(re.findall(r"\b[a-z]\w?\b(?!\.)", " ".join(pieces[::2]).lower(), re.ASCII))
    for number in range(0, len(pieces), 2):
        piece = re.sub(r"(?i)(?<![\w.])([a-z]\d?)\.", lambda at: at[0] * (at[1].lower() in given), pieces[number])
        piece = re.sub(rf"\b(FROM|JOIN|WHERE|BY|AND)(?=[{HAN}])", r"\1 ", piece)
        # DuckDB's LIKE tells case apart, which nobody who asks means.
        pieces[number] = piece.replace(" LIKE ", " ILIKE ") if engine == "duckdb" else piece
    return "".join(pieces)
