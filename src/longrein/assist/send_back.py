"""Reviews that give a small model another try at an answer that rests on nothing, or is in the wrong language."""

import math
from dataclasses import dataclass

from longrein.assist.next_step import unused_tool
from longrein.assist.parts import Help
from longrein.assist.words import language_of, wanted_language
from longrein.core.events import Nudged
from longrein.core.protocols import Ending
from longrein.core.run import Run
from longrein.receipts.review import Receipts
from longrein.safety.workspace import Workspace

TRIES = 2


@dataclass(frozen=True)
class SendBack:
    help: Help
    receipts: Receipts
    workspace: Workspace

    def __call__(self, ending: Ending, run: Run) -> Ending | None:
        if not _may_try_again(ending, run) or run.state.nudges["receipts"] >= TRIES:
            return ending
        nudge = self._objection(run) if self.help.gives("send_back", run) else None
        if nudge is None:
            return ending
        run.record(nudge)
        return None

    def _objection(self, run: Run) -> Nudged | None:
        state, offered = run.state, {spec.name for spec in run.context.prefix.tools}
        missing = [receipt for receipt in self.receipts.of(run) if not receipt.source]
        if not state.calls and not state.nudges["receipts"] and (tool := unused_tool(run, self.workspace)):
            return Nudged("receipts", f"You can do this yourself. Call {tool} now.", force=tool)
        if numbers := [receipt.text for receipt in missing if receipt.kind == "number"]:
            if "calculate" in offered:
                text = f"No tool gave {numbers[-1]}. Call calculate with the whole sum, using the numbers above."
                return Nudged("receipts", text, force="calculate")
        elif missing and not state.nudges["receipts"] and (state.calls or missing[-1].kind == "write"):
            text = f'No tool result backs "{missing[-1].text}". Use a tool for it, or answer without it.'
            return Nudged("receipts", text)
        return None


@dataclass(frozen=True)
class SameLanguage:
    help: Help
    instructions: str

    def __call__(self, ending: Ending, run: Run) -> Ending | None:
        state = run.state
        if not _may_try_again(ending, run) or state.nudges["language"] or state.output_schema:
            return ending
        wanted, given = wanted_language(state.input, self.instructions), language_of(state.answer)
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
