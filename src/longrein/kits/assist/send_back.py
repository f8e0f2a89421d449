"""Reviews that give a small model another try at an answer that rests on nothing, or is in the wrong language."""

import math
import re

from msgspec import Struct

from longrein.core.events import Event, ModelReplied, Nudged
from longrein.core.hooks import Ending
from longrein.core.messages import HARNESS, ToolCall, text_of
from longrein.core.run import Run
from longrein.guards.receipts.numbers import plain_text, values_in
from longrein.guards.receipts.review import Receipts
from longrein.guards.receipts.working import sums_to_redo
from longrein.kits.assist.cues import demanded
from longrein.kits.assist.next_step import ADDS_UP, combines_figures, offered, unused_tool
from longrein.kits.assist.parts import Help
from longrein.kits.assist.word_problems import is_a_word_problem
from longrein.kits.assist.words import language_of, wanted_language

TRIES = 2
_MOST_SUMS = 10


class SendBack(Struct, frozen=True):
    help: Help

    def __call__(self, ending: Ending, run: Run) -> Ending | None:
        if not _may_try_again(ending, run) or run.state.nudges["receipts"] >= TRIES:
            return ending
        objection = self._objection(run) if self.help.gives("send_back", run) else []
        if not objection:
            return ending
        run.record(*objection)
        return None

    def _objection(self, run: Run) -> list[Event]:
        state, is_first = run.state, not run.state.nudges["receipts"]
        if is_first and (tool := unused_tool(run, self.help.host.workspace)):
            return [Nudged("receipts", f"Call {tool} now, once for each item that needs it.", tool, retracts=True)]
        if is_first and "calculate" in offered(run) and re.search(r'"name": ?"calculate"', state.answer):
            return [Nudged("receipts", "Call calculate yourself.", "calculate", retracts=True)]
        missing = [
            receipt
            for receipt in Receipts(self.help.host.tools).of(run)
            if not receipt.source and receipt.kind != "quote"
        ]
        if any(receipt.kind == "number" for receipt in missing):
            return _for_a_number(run)
        if is_first and "calculate" in offered(run) and _takes_a_part_for_the_sum(run):
            text = "That is only one of the figures. Use calculate on all of them."
            return [Nudged("receipts", text, "calculate", retracts=True)]
        if missing and is_first and (state.calls or missing[-1].kind == "write"):
            text = f'No tool result backs "{missing[-1].text}". Use a tool for it, or answer without it.'
            return [Nudged("receipts", text)]
        return []


def _takes_a_part_for_the_sum(run: Run) -> bool:
    """A total was asked for, nothing was added, and the file that was read has several figures but no total."""
    state, calls = run.state, list(run.state.calls.values())
    if not (calls and ADDS_UP.search(state.input)) or any(not c.ok or c.call.name != "files_read" for c in calls):
        return False
    page, answer = text_of(calls[-1].result.parts, numbered=False), plain_text(state.answer)
    figures, given = values_in(page), values_in(answer) - values_in(state.input)
    return len(figures) > 1 and len(given) == 1 and given <= figures and not ADDS_UP.search(page)


def _for_a_number(run: Run) -> list[Event]:
    state, tools = run.state, offered(run)
    wrong = sums_to_redo(plain_text(state.answer))[:_MOST_SUMS]
    if wrong and "calculate" in tools:  # the model chose the sums well, and only its arithmetic needs help
        calls = tuple(ToolCall("calculate", {"expression": expression}) for expression in wrong)
        return [
            Nudged("receipts", "Use calculate for the arithmetic.", retracts=True),
            ModelReplied(HARNESS, calls=calls, cost=0.0),
        ]
    if is_a_word_problem(run) and "=" in state.answer:  # it has shown its working, and would only go round in circles
        return []
    if "weather_now" in tools & set(demanded(state.input)) and not combines_figures(state.input):
        return [Nudged("receipts", "One place has no result yet. Call weather_now for it.", "weather_now")]
    return [Nudged("receipts", "Check that result with calculate.", "calculate")] if "calculate" in tools else []


class SameLanguage(Struct, frozen=True):
    help: Help

    def __call__(self, ending: Ending, run: Run) -> Ending | None:
        state = run.state
        if not _may_try_again(ending, run) or state.nudges["language"] or state.output_schema:
            return ending
        wanted, given = wanted_language(state.input, self.help.host.instructions), language_of(state.answer)
        if not (wanted and given and wanted != given and self.help.gives("language", run)):
            return ending
        text = "请用中文把答案再说一遍。" if wanted == "zh" else "Say that again in the language of my question."
        run.record(Nudged("language", text))
        return None


def _may_try_again(ending: Ending, run: Run) -> bool:
    """Another try takes up to two steps, and must not turn an answer into a run that stopped at its limit."""
    state = run.state
    steps_left = (state.limits.max_steps or math.inf) - state.steps
    return ending.status == "ok" and steps_left >= 2 and not state.limit_reached()
