"""Makes a new file: of a query's rows, of the last answer, or of what the model writes from the facts."""

from longrein.assist.checks.answers import NOT_FOUND, given, new_years, not_done, sums_checked, unbacked
from longrein.assist.desk import Desk, form_of
from longrein.assist.evidence.file_names import named_files, read_named_files
from longrein.assist.prompts import FORMS, REMARKS
from longrein.core.tokens import clip
from longrein.formats.kinds import document_kind
from longrein.guards.receipts.check import undated
from longrein.machine.lenient_json import unfenced
from longrein.machine.text import paragraphs


def needs_nothing(desk: Desk) -> str | None:
    """Declines if what is to be written must be looked up first."""
    is_at_hand = not named_files(desk, desk.question)[0] and (
        desk.origin in ("given", "free") or desk.wants_last_answer
    )
    return "" if is_at_hand else None


def write_file(desk: Desk) -> str | None:
    wanted = desk.fill(FORMS["file name"], clip(desk.question, 300), form_of(path={"type": "string"})) or {}
    if not (path := wanted.get("path")) or path in named_files(desk, desk.question)[0]:
        return None
    is_table, last = path.lower().endswith((".csv", ".xlsx")), desk.turns[-1] if desk.turns else None
    is_last_answer = not desk.facts and desk.wants_last_answer
    if is_table and (sql := last.sql if last and is_last_answer else desk.sql) and "sql_export" in desk.registry.tools:
        result = desk.call("sql_export", sql=sql, path=path)
        return desk.words(f"Saved {path}.", f"已保存 {path}。") if result.outcome == "ok" else not_done(desk, result)
    if not (content := last.answer if last and is_last_answer and not is_table else _content(desk, path)):
        return desk.words(
            f"I could not get the text right, so {path} is not written.", f"内容没能写好，没有写入 {path}。"
        )
    result = desk.call("files_write", path=path, content=f"{content}\n")
    if result.outcome != "ok":
        return not_done(desk, result)
    return desk.words(f"Saved {path}:", f"已保存 {path}：") + f"\n\n{clip(content, 300)}"


def _content(desk: Desk, path: str) -> str:
    """The text for the file. Empty if it was cut off, or if it adds a figure of its own to facts."""
    if not desk.facts:
        read_named_files(desk)
    last = f"The last answer:\n{clip(desk.turns[-1].answer, desk.room // 3)}" if desk.turns else ""
    shape = REMARKS["as a table"] if document_kind(path) == "workbook" else ""
    text = paragraphs(desk.known(), last, f"Request: {clip(desk.question, desk.room // 3)}", shape)
    is_checked = (desk.facts or desk.origin != "free") and "evidence" not in desk.without
    for thinks in (True, None) if desk.facts and not desk.sql else (None,):  # a query's result only needs copying
        content, known = sums_checked(desk, unfenced(desk.ask(FORMS["content"], text, thinks))), given(desk)
        if NOT_FOUND in content:
            break
        if not (is_checked and (unbacked(undated(content), known, desk.thought) or new_years(desk, content, known))):
            return content
    return ""
