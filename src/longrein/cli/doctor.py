"""`longrein doctor`: tries the set-up for real, and says what to change."""

import sys
from collections.abc import Iterator
from typing import Literal, NamedTuple

from msgspec.structs import replace
from rich.cells import set_cell_size

from longrein.channels import tried
from longrein.cli.flags import agent_options, command, json_option
from longrein.cli.output import one_line, write_json
from longrein.cli.wiring import build_agent, load_settings, without_tools
from longrein.core.abort import Abort, Aborted
from longrein.core.errors import LongreinError, ModelError
from longrein.core.ids import new_id
from longrein.core.messages import Message, Reply, ToolSpec
from longrein.core.protocols import Model, Request
from longrein.core.words import say
from longrein.engine.assembly import open_workspace, store_location
from longrein.engine.spec import Spec
from longrein.formats.kinds import data_files
from longrein.guards.retry import ask_once
from longrein.machine.extras import has_extra, missing
from longrein.machine.language import speaks_chinese, spoken
from longrein.machine.sandbox import bubblewrap
from longrein.machine.sandbox.choice import sandbox
from longrein.machine.sandbox.overlay import Overlay
from longrein.machine.settings import Settings
from longrein.machine.workspace import Workspace
from longrein.models.choice import models_folder
from longrein.models.local.build import gains_from_a_build
from longrein.models.local.engines import best_engine
from longrein.models.local.tuning import Tuning
from longrein.store.log import SqlStore

SMALL_WINDOW = 8000
_SECONDS = 300
_INSTRUCTIONS = (
    "Be brief. This request checks a connection, so give only what is asked for, with no word before or after."
)
_FEWEST_TOKENS = 20  # that those instructions alone come to

_LOOK_UP = ToolSpec(
    "look_up",
    "The code stored under a name.",
    {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]},
)


class Check(NamedTuple):
    name: str
    status: Literal["ok", "warn", "fail"]
    detail: str


@command()
@agent_options
@json_option
def doctor(spec: Spec, as_json: bool) -> int:
    """Try each model and channel, and the sandbox, and say what to change. It makes three small requests a model."""
    checks = []
    for check in _all_checks(spec):
        checks.append(check)
        if not as_json:
            mark = "正常" if check.status == "ok" and speaks_chinese() else spoken(check.status)  # a run's is 完成
            status, name = set_cell_size(mark, 5), set_cell_size(spoken(check.name), 11)
            print(f"{status}{name}{spoken(one_line(check.detail))}", flush=True)
    ok = all(check.status != "fail" for check in checks)
    if as_json:
        write_json({"ok": ok, "checks": [check._asdict() for check in checks]}, sys.stdout)
    return 0 if ok else 1


def _all_checks(spec: Spec) -> Iterator[Check]:
    models: list[Model] = []
    workspace = settings = None
    try:
        settings = load_settings()
        yield from (Check("settings", "warn", text) for text in settings.notes)
        workspace = open_workspace(settings, spec)
        yield Check("workspace", "ok", str(workspace.root))
        if not has_extra("data") and (file := next(data_files(workspace), None)):
            yield Check("workspace", "warn", missing("data", f"SQL on {workspace.name_of(file)}"))
        yield Check("store", "ok", SqlStore(store_location(settings)).path)
        models = build_agent(without_tools(spec)).models.all
    except LongreinError as error:
        yield Check("settings", "fail", str(error))
    for model in models:
        yield Check("model", "ok", say("model-is-local" if model.is_local else "model-is-remote", model.name))
        if settings and model.name.partition("/")[0] == "local":
            yield _engine(settings)
        yield from _model_checks(model, spec)
    yield _sandbox(workspace)
    if settings:
        yield from (Check(name, "ok" if is_ok else "fail", detail) for name, is_ok, detail in tried(settings))


def _engine(settings: Settings) -> Check:
    engine = best_engine(settings, models_folder(settings))
    if engine.program:
        return Check("engine", "ok", f"{engine.program}, {engine.origin}.")
    if not (tuning := Tuning.unless_chosen(settings, models_folder(settings))):
        return Check("engine", "ok", say("wheel-was-chosen"))
    if tuning.is_due:
        return Check("engine", "ok", say("engine-is-coming"))
    cure = say("wheel-lacks-avx512") if gains_from_a_build() else say("wheel-will-do")
    return Check("engine", "warn", " ".join([cure, *tuning.failures()]))


def _model_checks(model: Model, spec: Spec) -> Iterator[Check]:
    if model.name == "demo":
        yield Check("model", "warn", say("demo-needs-no-check"))
        return
    abort, pieces = Abort(), list[str]()
    abort.allow(spec.max_seconds or _SECONDS)
    request = Request(model=model, instructions=_INSTRUCTIONS, messages=[Message("user", "Count from 1 to 5.")])
    stage = "reach"
    try:
        usage = _asked(request, abort, pieces).usage
        yield Check("reach", "ok", say("server-answers"))
        yield Check("key", "ok", say("server-accepts"))
        if model.is_local and not usage.estimated and 0 < usage.input_tokens + usage.cached_tokens < _FEWEST_TOKENS:
            yield Check("template", "warn", say("no-template"))
        if len(pieces) > 1:
            yield Check("streaming", "ok", say("reply-in-pieces", len(pieces)))
        elif not spec.no_stream:
            yield Check("streaming", "warn", say("reply-in-one-piece"))
        stage = "tool calls"
        yield _tool_calls(request, abort)
        yield _window(model, abort)
    except ModelError as error:
        if error.fault == "account":
            yield Check("reach", "ok", say("server-answers"))
            stage = "key"
        yield Check(stage, "fail", str(error))
    except Aborted:
        yield Check(stage, "fail", say("no-answer-in-time"))


def _asked(request: Request, abort: Abort, pieces: list[str]) -> Reply:
    """The reply to one request, with no retry that would hide a fault."""

    def take(kind: str, text: str) -> None:
        if kind != "wait":
            pieces.append(text)

    return ask_once(request, take, abort)


def _tool_calls(request: Request, abort: Abort) -> Check:
    question = Message("user", "Use the look_up tool to get the code stored under the name maple, and tell me it.")
    request = replace(request, messages=[question], tools=(_LOOK_UP,))
    reply = _asked(request, abort, [])
    call = next((call for call in reply.calls if call.name == _LOOK_UP.name and not call.fault), None)
    if call is None:
        return Check("tool calls", "fail", say("no-call"))
    called = Message("assistant", reply.text, (call,), model=reply.model, reasoning=reply.reasoning, echo=reply.echo)
    answer = _asked(replace(request, messages=[question, called, Message("tool", "7391", (call,))]), abort, [])
    if "7391" not in answer.text:
        return Check("tool calls", "warn", say("result-unused"))
    return Check("tool calls", "ok", say("text-calls" if "text" in call.repair else "native-calls"))


def _window(model: Model, abort: Abort) -> Check:
    profile = model.profile(abort)
    if profile.window is None:
        return Check("window", "warn", say("window-unknown"))
    if profile.window < SMALL_WINDOW:
        return Check("window", "warn", say("window-small", f"{profile.window:,}", profile.window_advice))
    return Check("window", "ok", say("window-tokens", f"{profile.window:,}"))


def _sandbox(workspace: Workspace | None) -> Check:
    if problem := sandbox().problem():
        return Check("sandbox", "warn", say("no-sandbox", problem))
    if not sandbox().is_watched():
        detail = "A command's changes cannot be told from other programs' (that needs Linux 5.5), so undo keeps both."
        return Check("sandbox", "warn", f"{say('sandbox-works')} {detail}")
    if workspace and not bubblewrap.takes_overlay(workspace, Overlay.of_run(workspace.boundary.home, new_id())):
        return Check("sandbox", "warn", f"{say('sandbox-works')} {say('no-overlay')}")
    return Check("sandbox", "ok", say("sandbox-works"))
