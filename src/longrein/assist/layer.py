"""The layer that takes a small model's steps through the desk."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from longrein.assist.request.language import language_of
from longrein.core.hooks import Middleware
from longrein.core.messages import HARNESS, Reply
from longrein.core.protocols import Request
from longrein.core.run import Run
from longrein.guards.receipts.claims import change_receipts
from longrein.tools.kit import Host

_REPLY_TOKENS = 1536  # a small model that loses its way writes until its window is full


class Help(Middleware, Struct, frozen=True):
    phase = "assist"
    host: Host
    without: frozenset[str]

    def on_model(self, request: Request, run: Run, proceed: Callable[[Request], Reply]) -> Reply:
        if request.purpose != "step" or not self.host.is_compact(run):
            return proceed(request)
        request = replace(request, max_output_tokens=request.max_output_tokens or _REPLY_TOKENS)
        is_taken_over = bool(run.state.calls) and not run.state.asides  # to begin again would repeat another's calls
        if not request.tools or is_taken_over or "choice" in self.without:
            return proceed(request)
        if run.state.nudges:  # the work is done, and a review has asked for the answer in another form
            return proceed(replace(request, tools=()))
        from longrein.assist.desk import Pause  # a strong model's run is spared loading the prompts
        from longrein.assist.router import answer_request

        try:
            answer = answer_request(request, run, self.host, self.without)
        except Pause as pause:
            return pause.step if isinstance(pause.step, Reply) else _asked(pause.step, run, proceed, self.host)
        run.emit("text", answer)
        run.flush()
        return Reply(answer, model=HARNESS)


def _asked(request: Request, run: Run, proceed: Callable[[Request], Reply], host: Host) -> Reply:
    reply = proceed(request)
    if request.aside:
        return replace(reply, aside=request.aside, calls=())
    claims = change_receipts(reply.text, run, host.tools)
    if reply.calls or request.schema or all(claim.source for claim in claims):
        return reply
    is_chinese = language_of(reply.text) == "zh"
    return replace(
        reply,
        text="我没有做任何改动。请说明要改什么。" if is_chinese else "I have changed nothing. Tell me what to change.",
    )
