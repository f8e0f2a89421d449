"""The layer that takes a small model's steps through the desk."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from longrein.core.errors import ConfigError
from longrein.core.hooks import Middleware
from longrein.core.messages import HARNESS, Reply
from longrein.core.protocols import Request
from longrein.core.run import Run
from longrein.guards.receipts.claims import change_receipts
from longrein.machine.settings import Setting, Settings, split_list
from longrein.machine.text import has_chinese
from longrein.tools.kit import Host

WITHOUT = Setting("LONGREIN_WITHOUT", "Parts of the help for [small models](small-models.md) to switch off")
PARTS = ("choice", "follow_up", "second_search", "evidence", "send_back", "clues", "glosses", "language")
_FIRST_QUESTIONS = {"routine 1", "thread 1", "which tool 1", "sort 1"}
_REPLY_TOKENS = 1536  # a small model that loses its way writes until its window is full


def parts_left_out(settings: Settings) -> frozenset[str]:
    without = frozenset(split_list(settings.text(WITHOUT)))
    if unknown := without - set(PARTS):
        raise ConfigError(f"{WITHOUT.name} (--without) names {min(unknown)!r}. The parts are: {', '.join(PARTS)}.")
    return without


class Help(Middleware, Struct, frozen=True):
    phase = "assist"
    host: Host
    without: frozenset[str]

    def on_model(self, request: Request, run: Run, proceed: Callable[[Request], Reply]) -> Reply:
        if request.purpose != "step" or not self.host.is_compact(run):
            return proceed(request)
        request = replace(request, max_output_tokens=request.max_output_tokens or _REPLY_TOKENS)
        # To begin again would repeat the calls of another model, or of another release's help.
        is_taken_over = run.state.steps and run.state.calls and _FIRST_QUESTIONS.isdisjoint(run.state.asides)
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
    is_chinese = has_chinese(reply.text)
    return replace(
        reply,
        text="我没有做任何改动。请说明要改什么。" if is_chinese else "I have changed nothing. Tell me what to change.",
    )
