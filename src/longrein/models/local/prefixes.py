"""Keeps what the server has read of each fixed prompt on disk, so that it is read once, and not once a start.

A prefix is saved before any question has been added to it, so no file holds a user's question or documents.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from longrein.core.abort import Abort, Background
from longrein.core.messages import Json, Message
from longrein.core.protocols import Emit, Request
from longrein.machine.json_parts import count
from longrein.models.local.record import Record, ServerFolder
from longrein.models.server import ServerModel

MOST_BYTES = 1_000_000_000  # or, for a model whose tokens take more room, what `_MOST_TOKENS` take
_MOST_TOKENS = 16_000
_CONVERSATION = "a conversation"
_NOTHING = Message("user", ".")


class Prefixes(Struct, frozen=True):
    folder: ServerFolder
    record: Record
    server: ServerModel

    def prepare(self, request: Request, emit: Emit, abort: Abort) -> None:
        """Leaves the server with the request's fixed part in view, if it has one."""
        name = self._name_of(request, abort) if has_a_prefix(request) else _CONVERSATION
        if name not in (self._in_view(), _CONVERSATION):
            self._vacate(request, emit, abort)
            if not self._restored(name, abort):
                self._read(replace(request, messages=[*request.messages[:-1], _NOTHING]), emit, abort)
                self._save(name, abort)
        self.folder.slot.write_text(name)

    def has(self, request: Request, abort: Abort) -> bool:
        return (self.folder.prefixes / self._name_of(request, abort)).exists()

    def read_ahead(self, request: Request, must_stop: Callable[[], bool], abort: Abort) -> None:
        """Reads and saves a fixed part an example at a time, since the server cannot be stopped within a batch."""
        self._vacate(request, unheard, abort)
        for shown in range(0, len(request.messages), 2):
            if must_stop():
                return
            self._read(replace(request, messages=[*request.messages[:shown], _NOTHING]), unheard, abort)
        self._save(self._name_of(request, abort), abort)
        self._ask("erase", "", abort)  # or the server would keep it in memory, in place of a conversation

    def _in_view(self) -> str:
        return self.folder.slot.read_text() if self.folder.slot.exists() else ""

    def _vacate(self, request: Request, emit: Emit, abort: Abort) -> None:
        in_view = self._in_view()
        self.folder.slot.unlink(missing_ok=True)
        if in_view == _CONVERSATION:
            # A restore would overwrite it. Before another request, the server puts it aside in memory.
            self._read(replace(request, instructions=".", messages=[_NOTHING]), emit, abort)

    def _name_of(self, request: Request, abort: Abort) -> str:
        thinks = self.server.thinks_about(request, abort)  # which changes the head of the prompt
        fixed = [thinks, request.instructions, *(message.text for message in request.messages[:-1])]
        return hashlib.sha256(msgspec.json.encode([replace(self.record.launch, version=""), fixed])).hexdigest()[:32]

    def _read(self, request: Request, emit: Emit, abort: Abort) -> None:
        self.server.read_only(request, lambda kind, text: emit(kind, text) if kind == "wait" else None, abort)

    def _restored(self, name: str, abort: Abort) -> bool:
        file = self.folder.prefixes / name
        if is_restored := file.exists() and bool(self._ask("restore", name, abort)):
            file.touch()
        return is_restored

    def _save(self, name: str, abort: Abort) -> None:
        """Saves the prefix that the server has in view. A failure, as on a full disk, only costs time."""
        part = self.folder.prefixes / "saving.part"
        with suppress(OSError):
            if saved := self._ask("save", part.name, abort):
                part.replace(self.folder.prefixes / name)
            part.unlink(missing_ok=True)
            size, token_bytes = 0, count(saved, "n_written") // (count(saved, "n_saved") or 1)
            for file in sorted(self.folder.prefixes.iterdir(), key=lambda each: -each.stat().st_mtime):
                if (size := size + file.stat().st_size) > max(MOST_BYTES, token_bytes * _MOST_TOKENS) and saved:
                    file.unlink()

    def _ask(self, action: str, name: str, abort: Abort) -> Json:
        """The server's report of what it has done. Empty if it failed."""
        import httpx2

        def post() -> Json:
            url, headers = f"{self.record.url}/slots/0?action={action}", {"Authorization": f"Bearer {self.record.key}"}
            # Not a pooled connection: the server may be closing the one that it has just streamed a reply on.
            with suppress(httpx2.HTTPError), httpx2.Client(headers=headers, timeout=120, trust_env=False) as client:
                return dict(client.post(url, json={"filename": name}).raise_for_status().json())
            return {}

        return Background(post).result(abort)


def has_a_prefix(request: Request) -> bool:
    """A side question with no examples is short, or made from the data."""
    return bool(request.aside) and len(request.messages) > 1


def unheard(kind: str, text: str) -> None:
    pass
