"""Answers a question on tables: by a query, or by reading it off the rows of one that is named."""

from collections.abc import Sequence
from pathlib import Path

from longrein.assist.checks.answers import not_done, read
from longrein.assist.desk import Desk, Failure, form_of
from longrein.assist.evidence.file_names import named_files
from longrein.assist.evidence.passages import is_table
from longrein.assist.evidence.tables import Overview, View, overview, rows_named
from longrein.assist.prompts import FORMS, REMARKS
from longrein.assist.query import Asking
from longrein.core.messages import text_of
from longrein.core.tokens import clip, text_tokens
from longrein.formats.kinds import kind_of, may_hold_tables
from longrein.machine.text import has_chinese, paragraphs

_SHORT_TOKENS = 800  # of a table that is read whole
_TABLES_TOKENS = 700
_TOO_FEW_TO_COUNT = 4  # lines; in so short a table, "how many" asks for a figure that it holds
_CHARTS = ["bar", "line", "scatter", "pie"]


def count(desk: Desk) -> str | None:
    present, absent = named_files(desk, desk.question)
    named = [name for name in present if is_table(name) or may_hold_tables(name)]
    if (present or absent) and not (named or desk.is_first_step):
        return None
    is_one_sheet = len(named) == 1 and kind_of(Path(named[0]), peek=False) not in ("", "sqlite")
    if not is_one_sheet or desk.is_first_step or "files_read" not in desk.offered:
        return _queried(desk, named)
    # A question on the order of rows, or on a few of them, is easy to read off and hard to write in SQL.
    page = desk.call("files_read", path=named[0])
    text = "" if page.data.get("more") else text_of(page.parts, numbered=False)
    whole = text if text_tokens(text) <= _SHORT_TOKENS else ""
    how = desk.classify(FORMS["how"])
    if page.outcome == "ok" and (how != "reckon" or (whole and whole.count("\n") < _TOO_FEW_TO_COUNT)):
        return _read_off(desk, named[0], whole, how != "find" or None) or _queried(desk, named)
    return _queried(desk, named) or (_read_off(desk, named[0], whole, True) if page.outcome == "ok" else None)


def count_instead(desk: Desk) -> str | None:
    """The answer from a table, where other work has failed. None if this fails as well."""
    return None if isinstance(answer := _queried(desk, []), Failure) else answer


def draw(desk: Desk) -> str | None:
    schema = form_of(kind={"enum": _CHARTS}, title={"type": "string"}, file={"type": "string"})
    if not desk.sql or not (wanted := desk.fill(FORMS["chart"], desk.requested(200), schema)):
        return None
    path = {"path": wanted["file"]} if wanted["file"].endswith(".png") and wanted["file"] in desk.question else {}
    title = "" if has_chinese(wanted["title"]) and not has_chinese(desk.requested(200)) else wanted["title"]
    result = desk.call("chart", sql=desk.sql, kind=wanted["kind"], title=title, **path)
    if result.outcome == "error":  # whose words tell a model how to change its SQL
        return desk.words(
            "I could not draw a chart of these rows. It takes one figure for each bar or point, such as a total.",
            "无法用这些行绘制图表。每个柱或点需要对应一个数值，例如合计。",
        )
    if result.outcome != "ok":
        return not_done(desk, result)
    return desk.words(f"Saved {result.data['path']}.", f"已保存 {result.data['path']}。")


def _queried(desk: Desk, named: Sequence[str]) -> str | None:
    """The answer from the likeliest table or, if no query fits that, from another."""
    seen = overview(desk, named)
    placed = [view for view in seen.tables if view.name == desk.place] or seen.tables
    if not (chosen := placed[0] if len(placed) == 1 else _chosen(desk, seen, placed)):
        return None
    answer = _from(desk, seen, chosen, named)
    may_be_elsewhere = isinstance(answer, Failure | None) and len(placed) < len(seen.tables)
    others = [view for view in seen.tables if view.source != chosen.source]
    if may_be_elsewhere and (second := _chosen(desk, seen, others)):
        return _from(desk, seen, second, named)
    return answer


def _from(desk: Desk, seen: Overview, chosen: View, named: Sequence[str]) -> str | None:
    wanted = [view for view in seen.tables if view.source == chosen.source]  # of the same workbook or database
    wanted += [view for view in seen.tables if view.source in named]
    shown = [chosen]
    for view in wanted:
        if view not in shown and text_tokens("".join(each.text for each in (*shown, view))) <= _TABLES_TOKENS:
            shown.append(view)
    return Asking(desk, seen, shown).answer()


def _chosen(desk: Desk, seen: Overview, views: Sequence[View]) -> View | None:
    """The table that the question is mainly about."""
    if not views:
        return None
    lines = [f"{view.name}: {clip(', '.join(view.columns), 50)}" for view in views]
    text = paragraphs("\n".join(lines), desk.requested(150) if desk.turns else desk.briefly(), seen.pointers(desk))
    name = desk.choose(FORMS["which table"], text, [*(view.name for view in views), "none"])
    return next((view for view in views if view.name == name), None)


def _read_off(desk: Desk, name: str, whole: str, thinks: bool | None) -> str | None:
    """The answer from the whole of a short table, or from the rows that the question names in a long one."""
    rows = rows_named(desk, name)
    if whole:
        named = "\n".join(map(rows.line, rows.named[:4])) if rows and rows.has_headings else ""
        material = paragraphs(whole, named and f"{REMARKS['named rows']}\n{named}")
    elif rows and not rows.names_more:
        material = "\n".join([REMARKS["some rows"], *map(rows.line, rows.cells)])
    else:
        return None
    answer = read(desk, material, thinks, FORMS["read off"])
    return answer and paragraphs(answer, desk.words(f"Read from the rows of {name}.", f"读自 {name} 的各行。"))
