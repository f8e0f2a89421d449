"""One client's way to the shared server: the server's one slot, a turn at a time."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from msgspec.structs import replace

from longrein.core.abort import Abort
from longrein.core.protocols import Emit
from longrein.machine.turns import turn_at
from longrein.models.endpoint import Endpoint, Options
from longrein.models.local import shared
from longrein.models.local.engines import Launch
from longrein.models.local.prefixes import Prefixes
from longrein.models.local.record import Record, ServerFolder
from longrein.models.local.template import UNDATED
from longrein.models.providers import PROVIDERS
from longrein.models.server import ServerModel


class Access:
    def __init__(self, folder: ServerFolder, name: str, options: Options, idle_seconds: float) -> None:
        self.folder, self.name, self.options, self.idle_seconds = folder, name, options, idle_seconds
        self._server: ServerModel | None = None

    @contextmanager
    def turn(self, emit: Emit, abort: Abort) -> Iterator[None]:
        with turn_at(self.folder.root, abort, waiting=partial(emit, "wait", "queued")):
            try:
                yield
            finally:
                with suppress(FileNotFoundError):
                    os.utime(self.folder.record)

    def slot(self, launch: Launch, emit: Emit, abort: Abort) -> Prefixes:
        """The slot of a server that answers. Call it during a turn."""
        record = shared.running(self.folder, launch, self.idle_seconds, abort, partial(emit, "wait", "loading"))
        return Prefixes(self.folder, record, self._server_at(record))

    def _server_at(self, record: Record) -> ServerModel:
        if not self._server or self._server.endpoint.key != record.key:
            provider, url = replace(PROVIDERS["llamacpp"], with_side_questions=UNDATED), f"{record.url}/v1"
            self._server = ServerModel(
                Endpoint(
                    name=self.name, model="local", url=url, key=record.key, provider=provider, options=self.options
                )
            )
        return self._server
