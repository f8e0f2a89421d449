"""Keeps a small model on the request between steps."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from longrein.assist.next_step import is_ready_to_calculate, unused_tool
from longrein.assist.parts import Help
from longrein.assist.words import wanted_language
from longrein.core.events import Nudged
from longrein.core.messages import Reply, ToolCall
from longrein.core.protocols import Middleware, Request
from longrein.core.run import Run
from longrein.core.tokens import clip
from longrein.receipts.check import number_receipts, sources_in
from longrein.safety.workspace import Workspace

_RESTATED_TOKENS = 100


@dataclass(frozen=True)
class Restate(Middleware):
    """After tool results, a small model answers the results rather than the user, and in the results' language."""

    help: Help
    instructions: str
    workspace: Workspace

    def on_model(self, request: Request, run: Run, proceed: Callable[[Request], Reply]) -> Reply:
        if request.purpose == "step" and request.messages[-1].role == "tool" and self.help.gives("restate", run):
            tool, question = self._next_tool(run), clip(run.state.input, _RESTATED_TOKENS)
            if self.help.gives("language", run) and wanted_language(run.state.input, self.instructions) == "zh":
                lead = f"下一步调用 {tool}，以便回答：" if tool else "根据以上结果，用中文简短回答："
            else:
                lead = f"Next call {tool}, to answer: " if tool else "With these results, answer briefly: "
            run.record(Nudged("restate", lead + question, force=tool))
            request = replace(request, messages=run.context.messages(), force=tool)
        return proceed(request)

    def _next_tool(self, run: Run) -> str:
        if not self.help.gives("next_step", run):
            return ""
        return unused_tool(run, self.workspace) or "calculate" * is_ready_to_calculate(run)


@dataclass(frozen=True)
class HoldBack(Middleware):
    """Drops a calculation that was sent along with the reads that it depends on, since its numbers are guesses."""

    help: Help

    def on_model(self, request: Request, run: Run, proceed: Callable[[Request], Reply]) -> Reply:
        reply = proceed(request)
        if all(call.name == "calculate" for call in reply.calls) or not self.help.gives("hold_back", run):
            return reply
        sources = sources_in(request.messages, request.instructions)

        def is_guess(call: ToolCall) -> bool:
            if call.name != "calculate":
                return False
            expression = str(call.arguments.get("expression"))
            has_placeholder = re.search(r"[^\W\d]{3,}\b(?!\()", expression)
            receipts = list(number_receipts(expression, sources))
            return bool(has_placeholder) or not (receipts and all(receipt.source for receipt in receipts))

        return replace(reply, calls=tuple(call for call in reply.calls if not is_guess(call)))
