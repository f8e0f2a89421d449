"""A model on the user's shared llama.cpp server."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from longrein.core.abort import Abort
from longrein.core.errors import ModelError
from longrein.core.messages import Reply
from longrein.core.protocols import Emit, Profile, Request
from longrein.core.words import say
from longrein.machine.settings import Setting, Settings
from longrein.machine.turns import turn_at
from longrein.models.endpoint import Endpoint, Options
from longrein.models.local import shared
from longrein.models.local.engines import Launch, best_engine
from longrein.models.local.hub import Progress
from longrein.models.local.prefixes import Prefixes
from longrein.models.local.record import Record, ServerFolder
from longrein.models.local.template import UNDATED
from longrein.models.local.weights import weights_for
from longrein.models.providers import PROVIDERS
from longrein.models.server import ServerModel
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
        self._idle_seconds = 60 * (settings.number(IDLE, least=0.01) or 15)
        self._engine = partial(best_engine, settings, models)
        self._engine()  # one that is missing is named before a long download
        self._path = weights_for(name.partition("/")[2], models, progress)
        self._small = is_small(
            self._path.name, billions_in(self._path.name) or self._path.stat().st_size / _BILLION_BYTES
        )
        level = options.thinking or (None if self._small else "off")
        self._options = replace(options, window=self._window, thinking=level, sees=False)
        self._folder = ServerFolder.of_user()
        self._server: ServerModel | None = None

    def profile(self, abort: Abort) -> Profile:
        return Profile(self._window, "Raise LONGREIN_CONTEXT_WINDOW", self._small, takes_turns=True)

    def complete(self, request: Request, emit: Emit, abort: Abort) -> Reply:
        with self._ready_for(request, emit, abort) as server:
            return server.complete(request, emit, abort)

    def has_a_server(self) -> bool:
        return shared.current(self._folder) is not None

    def warm(self, request: Request, abort: Abort) -> None:
        """Starts the server, and has it read the request."""
        with self._ready_for(request, _unheard, abort) as server:
            server.read_only(request, _unheard, abort)

    @contextmanager
    def _ready_for(self, request: Request, emit: Emit, abort: Abort) -> Iterator[ServerModel]:
        """The server, whose one slot the caller has alone, from the restore of the request's prefix on."""
        try:
            self._folder.make()
            with turn_at(self._folder.root, abort, waiting=partial(emit, "wait", "queued")):
                launch = Launch(
                    self._engine(), str(self._path), self._path.stat().st_mtime_ns, self._window, _INSTALLED
                )
                try:
                    record = shared.running(
                        self._folder, launch, self._idle_seconds, abort, partial(emit, "wait", "loading")
                    )
                    server = self._server_at(record)
                    Prefixes(self._folder, record, server).prepare(request, emit, abort)
                    yield server
                finally:
                    with suppress(FileNotFoundError):
                        os.utime(self._folder.record)
        except OSError as error:
            raise ModelError(say("cannot-run-local", error.strerror, error.filename)) from error

    def _server_at(self, record: Record) -> ServerModel:
        if not self._server or self._server.endpoint.key != record.key:
            provider, url = replace(PROVIDERS["llamacpp"], with_side_questions=UNDATED), f"{record.url}/v1"
            self._server = ServerModel(
                Endpoint(
                    name=self.name, model="local", url=url, key=record.key, provider=provider, options=self._options
                )
            )
        return self._server


def _unheard(kind: str, text: str) -> None:
    pass
