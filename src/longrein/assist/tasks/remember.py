"""Keeping something in mind for later."""

from longrein.assist.checks.answers import not_done
from longrein.assist.desk import Desk
from longrein.assist.request.last_answer import only_keeps_last_answer
from longrein.core.tokens import clip

_NOTE_TOKENS = 300


def remember(desk: Desk) -> str:
    """Saves the user's own sentence or the last answer, which no model can then have got wrong."""
    is_last_answer = only_keeps_last_answer(desk) and desk.is_follow_up
    result = desk.call("memory_save", text=clip(desk.last.answer, _NOTE_TOKENS) if is_last_answer else desk.question)
    return desk.words("I will remember that.", "好的，我记住了。") if result.outcome == "ok" else not_done(desk, result)
