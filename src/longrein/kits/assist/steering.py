"""Keeps a small model on the request between steps."""

import re
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from longrein.core.events import Nudged
from longrein.core.hooks import Middleware
from longrein.core.messages import Reply, ToolCall
from longrein.core.protocols import Request
from longrein.core.run import Run
from longrein.core.state import CallState
from longrein.core.tokens import clip
from longrein.guards.receipts.check import number_receipts, sources_in
from longrein.kits.assist.focus import telling_lines
from longrein.kits.assist.next_step import combines_figures, unused_tool
from longrein.kits.assist.parts import Help
from longrein.kits.assist.words import wanted_language

_RESTATED_TOKENS = 100
_REPLY_TOKENS = 1024
_MENDABLE = ("calculate", "files_edit", "sql_query", "chart")  # a second try can work; a missing file stays missing
_LEADS = {
    "answer": ("With these results, answer briefly: ", "根据以上结果，用中文简短回答："),
    "work out": (
        "With these results, answer briefly, showing the calculation as one equation: ",
        "根据以上结果，用中文简短回答，并写出算式：",
    ),
    "next": ("Now call {tool}, once for each item that needs it: ", "现在调用 {tool}，每一项各调用一次，全部写出："),
    "again": (
        "Call {tool} again, correctly, using only what is shown above: ",
        "只用上面已有的内容，重新正确调用 {tool}：",
    ),
    "failed": (
        "If the error says how to put it right, do so. If not, say that you cannot do this, and why: ",
        "如果能按错误提示改正，就再调用工具；否则用中文告诉我你无法完成，并说明原因：",
    ),
    "currency": ("Amounts are in {}.", "金额的货币是 {}。"),
    "focus": ("The lines that matter:", "相关的行："),
}


class Restate(Middleware, Struct, frozen=True):
    """After tool results, a small model answers the results rather than the user, and in the results' language."""

    phase = "assist"
    help: Help

    def on_model(self, request: Request, run: Run, proceed: Callable[[Request], Reply]) -> Reply:
        if request.purpose == "step" and request.messages[-1].role == "tool" and self.help.gives("restate", run):
            run.record(nudge := self._nudge(run))
            request = replace(request, messages=run.context.messages(), force=nudge.force)
        is_first = request.may_call and not (run.state.steps or run.state.calls) and self.help.gives("next_step", run)
        if is_first and (tool := unused_tool(run, self.help.host.workspace)) in (
            "files_read",
            "sql_query",
            "memory_save",
        ):
            request = replace(
                request, force=tool
            )  # or it may make up a file's content, or only say that it will remember
        return proceed(request)

    def _nudge(self, run: Run) -> Nudged:
        question, calls = run.state.input, list(run.state.calls.values())
        is_chinese = self.help.gives("language", run) and wanted_language(question, self.help.host.instructions) == "zh"
        latest = [each for each in calls if each.step == calls[-1].step]
        situation, tool = self._situation(run, latest)
        text = _LEADS[situation][is_chinese].format(tool=tool) + clip(question, _RESTATED_TOKENS)
        if situation == "answer" and (currency := latest[-1].result.data.get("currency")):
            text += "\n" + _LEADS["currency"][is_chinese].format(currency)  # or it writes dollars
        pages = [each.result.parts for each in latest if each.ok and each.call.name == "files_read"]
        if pages and self.help.gives("focus", run) and (lines := telling_lines(question, pages[-1])):
            text = f"{_LEADS['focus'][is_chinese]}\n{lines}\n\n{text}"
        return Nudged("restate", text, force=tool)

    def _situation(self, run: Run, latest: list[CallState]) -> tuple[str, str]:
        """Which words fit, and the tool to call next, if that is plain."""
        guides = self.help.gives("next_step", run)
        if not any(each.ok for each in latest):
            name, failed = latest[-1].call.name, [each for each in run.state.calls.values() if not each.ok]
            is_mendable = (
                name in _MENDABLE and latest[-1].result.outcome in ("error", "timeout") and len(failed) <= _tries(name)
            )
            return ("again", name) if guides and is_mendable else ("failed", "")
        is_hinted = latest[-1].call.name == "sql_query" and latest[-1].result.retry
        if guides and is_hinted and sum(bool(each.result.retry) for each in run.state.calls.values()) == 1:
            return "again", "sql_query"
        if guides and (tool := unused_tool(run, self.help.host.workspace)):
            return "next", tool
        calculated = any(each.ok and each.call.name in ("calculate", "sql_query") for each in run.state.calls.values())
        return "work out" if combines_figures(run.state.input) and not calculated else "answer", ""


def _tries(tool: str) -> int:
    return 2 if tool == "sql_query" else 1


class ShortReplies(Middleware, Struct, frozen=True):
    """A small model that loses its way writes until its window is full, which on a CPU takes a quarter of an hour."""

    phase = "assist"
    help: Help

    def on_model(self, request: Request, run: Run, proceed: Callable[[Request], Reply]) -> Reply:
        may_be_long = any(spec.name == "files_write" for spec in request.tools)
        if request.max_output_tokens is None and self.help.host.is_compact(run):
            request = replace(request, max_output_tokens=_REPLY_TOKENS * (3 if may_be_long else 1))
        return proceed(request)


class HoldBack(Middleware, Struct, frozen=True):
    """Drops what comes along with reads but depends on them: prose and calculations, whose numbers are guesses."""

    phase = "assist"
    help: Help

    def on_model(self, request: Request, run: Run, proceed: Callable[[Request], Reply]) -> Reply:
        reply = proceed(request)
        if not reply.calls or not self.help.gives("hold_back", run):
            return reply
        reply = replace(reply, text="")
        if all(call.name == "calculate" for call in reply.calls):
            return reply
        sources = sources_in(request.messages, request.instructions, run, self.help.host.tools)

        def is_guess(call: ToolCall) -> bool:
            if call.name != "calculate":
                return False
            expression = str(call.arguments.get("expression"))
            has_placeholder = re.search(r"[^\W\d]{3,}\b(?!\()", expression)
            receipts = list(number_receipts(expression, sources))
            return bool(has_placeholder) or not (receipts and all(receipt.source for receipt in receipts))

        return replace(reply, calls=tuple(call for call in reply.calls if not is_guess(call)))
