"""Tasks that are one step of calls."""

from typing import NoReturn

from longrein.assist.checks.answers import not_done, report
from longrein.assist.checks.arguments import calls_for, invented, make
from longrein.assist.desk import Desk
from longrein.assist.evidence.file_names import named_files, read_named_files
from longrein.core.tokens import clip

_NOTE_TOKENS = 300


def use(desk: Desk, *names: str) -> str | None:
    """The answer from the calls that the model makes of these tools."""
    read_named_files(desk)  # one may hold the places or the links
    listed = calls_for(desk, [desk.registry.find(name) for name in names if name in desk.offered], least=1)
    # Beside a search, it may list the opening of a page whose address it has guessed.
    calls = [call for call in listed if call.name == listed[0].name or not invented(desk, call)]
    return report(desk) if make(desk, calls) else None


def list_files(desk: Desk) -> str | None:
    if any(named_files(desk, desk.question)) and not desk.is_first_step:  # it is about one of them
        return None
    desk.facts.append(listing := desk.call("files_list").text)
    return desk.words("Your files:\n\n", "你的文件：\n\n") + "\n".join(f"- {line}" for line in listing.splitlines())


def remember(desk: Desk) -> str:
    """Saves the user's own sentence or the last answer, which no model can then have got wrong."""
    text = clip(desk.turns[-1].answer, _NOTE_TOKENS) if desk.wants_last_answer else desk.question
    result = desk.call("memory_save", text=text)
    return desk.words("I will remember that.", "好的，我记住了。") if result.outcome == "ok" else not_done(desk, result)


def follow_skill(desk: Desk, name: str, description: str) -> NoReturn:
    desk.call("skill_read", name=name)
    desk.converse(["skill_read", "files_read", "files_write", "calculate", "shell_run"])
