"""Shows a person exactly what a call would do, and takes their answer."""

import re
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from longrein.cli.output import one_line, printable, spelled_out
from longrein.core.events import ApprovalDecided
from longrein.core.words import say
from longrein.engine.asking import MAX_REASON_CHARS, answer_to, decision_on
from longrein.engine.result import Approval, Question
from longrein.formats.diffs import body_of
from longrein.machine.language import spoken
from longrein.machine.patterns import lazy_pattern
from longrein.machine.system import system

if TYPE_CHECKING:
    from prompt_toolkit import PromptSession

_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_ANSWER = lazy_pattern(
    r"(?P<yes>y|yes|是|好)|(?P<session>s|session)|(?:no?|不|否)(?:[ ,:，：]+(?P<reason>.*))?", re.IGNORECASE
)


def can_ask() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty() and sys.stderr.isatty()


def described(approval: Approval) -> Iterator[tuple[str, str]]:
    """Lines and their styles. The bar keeps any line of a command from passing for one of Longrein's."""
    yield f"? {spoken(one_line(approval.title))}", "bold red" if approval.kind == "danger" else "bold yellow"
    lines = (
        list(diff_lines(approval.preview))
        if approval.kind == "diff"
        else [(each, "") for each in spelled_out(approval.preview).split("\n")]
    )
    yield from ((f"│ {line}", style) for line, style in lines)
    if len(lines) > 20:
        yield f"? {one_line(approval.title)} ({len(lines):,} lines above)", "bold yellow"


def diff_lines(diff: str) -> Iterator[tuple[str, str]]:
    for line in spelled_out(body_of(diff)).split("\n"):
        is_a_heading = line.startswith("@@ ") and line[3:4] != "-"
        yield spoken(line[3:-3]) if is_a_heading else line, _DIFF_STYLES.get(line[:1], "")


def ask_person(approval: Approval) -> ApprovalDecided:
    """Asks at the terminal for a decision. Raises `KeyboardInterrupt` or `EOFError`."""
    from rich.console import Console
    from rich.text import Text

    console = Console(stderr=True, highlight=False)
    for line, style in described(approval):
        console.print(Text(line, style), overflow="fold")
    grant = say("grant-file") if approval.grant.startswith("changes to ") else one_line(approval.grant, 70)
    for_session = say("choice-session", grant) if grant else ""
    choices = filter(None, [say("choice-yes"), for_session, say("choice-no")])
    console.print(Text("  ".join(map(spoken, choices)), "dim"))
    prompt = _fresh_prompt()
    while True:
        answer = _ANSWER.fullmatch(prompt.prompt(spoken(say("allow")) + " ").strip())
        if answer and (answer["yes"] or (answer["session"] and approval.grant)):
            return decision_on(approval.id, "approve", bool(answer["session"]), "")
        if answer and not answer["session"]:
            return decision_on(
                approval.id, "deny", False, answer["reason"] or prompt.prompt(spoken(say("ask-why-not")) + " ")
            )


def put_question(question: Question) -> ApprovalDecided:
    """Asks the run's question at the terminal. An empty answer declines. Raises `KeyboardInterrupt` or `EOFError`."""
    from rich.console import Console
    from rich.text import Text

    Console(stderr=True, highlight=False).print(Text(f"? {printable(question.text)}", "bold yellow"), overflow="fold")
    text = _fresh_prompt().prompt(spoken(say("your-answer")) + ": ").strip()[:MAX_REASON_CHARS]
    return answer_to(question.id, text) if text else decision_on(question.id, "deny", False, "")


def _fresh_prompt() -> "PromptSession[str]":
    """A prompt that discards whatever was typed or pasted before it appeared."""
    from prompt_toolkit import PromptSession
    from prompt_toolkit.input.typeahead import clear_typeahead
    from prompt_toolkit.output import create_output

    prompt: PromptSession[str] = PromptSession(output=create_output(sys.stderr))
    system.discard_typing()
    clear_typeahead(prompt.input)
    return prompt
