"""Lets a small model reason through a word problem in prose. Offered a calculator, it guesses one formula for it all.

Each sum that it writes out is checked afterwards, and a wrong one is redone with the calculator.
"""

import re
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from longrein.core.hooks import Middleware
from longrein.core.messages import Reply
from longrein.core.protocols import Request
from longrein.core.run import Run
from longrein.guards.receipts.check import asks_for_a_calculation
from longrein.guards.receipts.numbers import numbers_in, plain_text
from longrein.host.text import paragraphs
from longrein.kits.assist.cues import suggested
from longrein.kits.assist.next_step import offered
from longrein.kits.assist.parts import Help

_INSTRUCTIONS = (
    "Solve the problem step by step, briefly, in the user's language. Write each calculation as an equation. "
    "End with one sentence that gives only the final result."
)
_LONGEST_CHARS = 1000
_A_FILE = r"\w\.[a-z]{2,4}\b"


class WordProblems(Middleware, Struct, frozen=True):
    phase = "assist"
    help: Help

    def on_model(self, request: Request, run: Run, proceed: Callable[[Request], Reply]) -> Reply:
        state = run.state
        is_first = request.may_call and not (state.steps or state.calls or request.force or state.output_schema)
        if is_first and self.help.gives("word_problems", run) and is_a_word_problem(run):
            request = replace(request, instructions=paragraphs(_INSTRUCTIONS, run.context.prefix.users_part), tools=())
        return proceed(request)


def is_a_word_problem(run: Run) -> bool:
    """Several sentences, with their own figures, and nothing that calls for another tool."""
    question, tools = run.state.input, offered(run)
    if len(question) > _LONGEST_CHARS or "calculate" not in tools or tools - {"calculate", "files_read"}:
        return False
    if run.context.results or "files_read" in tools & set(suggested(question)) or re.search(_A_FILE, question):
        return False
    has_figures = len(list(numbers_in(plain_text(question)))) > 1 and asks_for_a_calculation(question, False)
    return has_figures and bool(re.search(r"[.!?]\s+\S|[。！？]\s*\S", question))
