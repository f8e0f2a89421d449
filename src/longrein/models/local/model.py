"""A model on the user's shared llama.cpp server."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from longrein.core.abort import Abort
from longrein.core.errors import ModelError
from longrein.core.messages import Reply, Usage
from longrein.core.protocols import Emit, Profile, Request, Shortcut
from longrein.core.words import say
from longrein.machine.extras import has_extra
from longrein.machine.settings import Setting, Settings
from longrein.models.endpoint import Options
from longrein.models.local import shared
from longrein.models.local.access import Access
from longrein.models.local.download import Progress
from longrein.models.local.engines import Launch, best_engine, wheel
from longrein.models.local.plan import Plan, Prompt
from longrein.models.local.prefixes import Prefixes, has_a_prefix, unheard
from longrein.models.local.quantisations import bytes_of
from longrein.models.local.record import ServerFolder
from longrein.models.local.tuning import Tuning
from longrein.models.local.weights import weights_for
from longrein.models.size import billions_in, is_small

IDLE = Setting("LONGREIN_IDLE_MINUTES", "How long the [local model](local-model.md) stays loaded unused. Default: 15")
DEFAULT_WINDOW = 8192
_BILLION_BYTES = 4e8  # the least that a billion parameters take
_INSTALLED = str(os.stat(__file__).st_mtime_ns)


class LocalModel:
    """Fetches the weights when it is made. The server is looked for at each request, so it may come and go."""

    is_local = True

    def __init__(self, name: str, settings: Settings, models: Path, options: Options, progress: Progress) -> None:
        self.name = name
        self._window = options.window or DEFAULT_WINDOW
        idle_seconds = 60 * (settings.number(IDLE, least=0.01) or 15)
        self._engine = partial(best_engine, settings, models)
        self._engine()  # one that is missing is named before a long download
        self._folder, self._tuning = ServerFolder.of_user(), Tuning.unless_chosen(settings, models)
        self._path = pulled(name.partition("/")[2], settings, models, progress)
        self._small = is_small(self._path.name, billions_in(self._path.name) or bytes_of(self._path) / _BILLION_BYTES)
        level = options.thinking or (None if self._small else "off")
        options = replace(options, window=self._window, thinking=level, sees=False)
        self._access = Access(self._folder, name, options, idle_seconds)
        self._planned: tuple[str, bool] | None = None  # for which server, and whether with prompts

    def profile(self, abort: Abort) -> Profile:
        return Profile(self._window, "Raise LONGREIN_CONTEXT_WINDOW", self._small, takes_turns=True)

    def complete(self, request: Request, emit: Emit, abort: Abort) -> Reply:
        with self._slot_for(request, emit, abort) as slot:
            spent, shortcut = Usage(), request.shortcut
            while shortcut and not slot.has(request, abort):
                slot.prepare(short := _shortened(request, shortcut), emit, abort)
                reply = slot.server.complete(short, emit, abort)
                spent += reply.usage
                if (verdict := shortcut.will_do(reply.text)) is True:
                    return replace(reply, usage=spent)
                shortcut = verdict or None
            slot.prepare(request, emit, abort)
            reply = slot.server.complete(request, emit, abort)
            return replace(reply, usage=reply.usage + spent)

    def is_warm(self) -> bool:
        return shared.current(self._folder) is not None and any(self._folder.prefixes.iterdir())

    def warm(self, request: Request, abort: Abort) -> None:
        """Starts the server, and has it read what it would read first for the request."""
        with self._slot_for(request, unheard, abort) as slot:
            first = request if slot.has(request, abort) else _shortened(request, request.shortcut)
            slot.prepare(first, unheard, abort)
            slot.server.read_only(first, unheard, abort)

    @contextmanager
    def _slot_for(self, request: Request, emit: Emit, abort: Abort) -> Iterator[Prefixes]:
        """The server's one slot, which the caller has alone."""
        try:
            self._folder.make()
            self._folder.wanted.touch()
            with self._access.turn(emit, abort):
                try:
                    yield (slot := self._slot(emit, abort))
                    self._plan_ahead(slot, request, abort)
                finally:
                    self._folder.wanted.touch()
        except OSError as error:
            raise ModelError(say("cannot-run-local", error.strerror, error.filename)) from error

    def _slot(self, emit: Emit, abort: Abort) -> Prefixes:
        launch = Launch(self._engine(), str(self._path), self._path.stat().st_mtime_ns, self._window, _INSTALLED)
        try:
            return self._access.slot(launch, emit, abort)
        except ModelError as error:
            if not (self._tuning and self._tuning.has_downloaded(launch.engine) and has_extra("local")):
                raise
            # Nobody chose that engine, so if the wheel can load the model, as without a GPU's driver, it stays.
            slot = self._access.slot(replace(launch, engine=wheel()), emit, abort)
            self._tuning.discard_release(str(error))
            return slot

    def _plan_ahead(self, slot: Prefixes, request: Request, abort: Abort) -> None:
        """Sets going whatever is left to do while idle."""
        if self._planned in ((slot.record.key, True), (slot.record.key, bool(request.later))):
            return
        self._planned = slot.record.key, bool(request.later)
        fixed = list(filter(has_a_prefix, [request, *request.later()])) if request.later else []
        if (self._tuning and self._tuning.is_due) or not all(slot.has(each, abort) for each in fixed):
            plan = Plan(self._tuning, slot.record.launch, self._access.options.thinking, list(map(Prompt.of, fixed)))
            with suppress(OSError):  # which only costs time
                plan.start(self._folder)


def _shortened(request: Request, short: Shortcut | None) -> Request:
    if not short:
        return request
    return replace(request, instructions=short.instructions, messages=[*short.examples, request.messages[-1]])


def pulled(choice: str, settings: Settings, models: Path, progress: Progress) -> Path:
    """The model's file. If that has to be downloaded, the engine is too, meanwhile."""

    def fetch_engine() -> None:
        if (tuning := Tuning.unless_chosen(settings, models)) and tuning.is_due:
            Plan(tuning).start(ServerFolder.of_user())

    return weights_for(choice, models, progress, fetch_engine)
