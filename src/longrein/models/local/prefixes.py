"""Keeps what the server has read of each fixed prompt on disk, so that it is read once, and not once a start.

A prefix is saved before any question has been added to it, so no file holds a user's question or documents.
"""

import hashlib
from contextlib import suppress

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from longrein.core.abort import Abort, Background
from longrein.core.messages import Message
from longrein.core.protocols import Emit, Request
from longrein.models.local.record import Record, ServerFolder
from longrein.models.server import ServerModel

MOST_BYTES = 1_000_000_000
_CONVERSATION = "a conversation"
_NOTHING = Message("user", ".")


class Prefixes(Struct, frozen=True):
    folder: ServerFolder
    record: Record
    server: ServerModel

    def prepare(self, request: Request, emit: Emit, abort: Abort) -> None:
        """Leaves the server with the request's fixed part in view, if it has one."""
        in_view = self.folder.slot.read_text() if self.folder.slot.exists() else ""
        has_examples = request.aside and len(request.messages) > 1  # one with none is short, or made from the data
        name = self._name_of(request, abort) if has_examples else _CONVERSATION
        if name not in (in_view, _CONVERSATION):
            self.folder.slot.unlink(missing_ok=True)
            if in_view == _CONVERSATION:
                # A restore would overwrite it. Before another request, the server puts it aside in memory.
                self._read(replace(request, instructions=".", messages=[_NOTHING]), emit, abort)
            if not self._restored(name, abort):
                self._read(replace(request, messages=[*request.messages[:-1], _NOTHING]), emit, abort)
                self._save(name, abort)
        self.folder.slot.write_text(name)

    def _name_of(self, request: Request, abort: Abort) -> str:
        thinks = self.server.thinks_about(request, abort)  # which changes the head of the prompt
        fixed = [thinks, request.instructions, *(message.text for message in request.messages[:-1])]
        return hashlib.sha256(msgspec.json.encode([replace(self.record.launch, version=""), fixed])).hexdigest()[:32]

    def _read(self, request: Request, emit: Emit, abort: Abort) -> None:
        self.server.read_only(request, lambda kind, text: emit(kind, text) if kind == "wait" else None, abort)

    def _restored(self, name: str, abort: Abort) -> bool:
        file = self.folder.prefixes / name
        if is_restored := file.exists() and self._ask("restore", name, abort):
            file.touch()
        return is_restored

    def _save(self, name: str, abort: Abort) -> None:
        """Saves the prefix that the server has in view. A failure, as on a full disk, only costs time."""
        part = self.folder.prefixes / "saving.part"
        with suppress(OSError):
            if self._ask("save", part.name, abort):
                part.replace(self.folder.prefixes / name)
            part.unlink(missing_ok=True)
            size = 0
            for file in sorted(self.folder.prefixes.iterdir(), key=lambda each: -each.stat().st_mtime):
                if (size := size + file.stat().st_size) > MOST_BYTES:
                    file.unlink()

    def _ask(self, action: str, name: str, abort: Abort) -> bool:
        import httpx2

        def post() -> bool:
            url, headers = f"{self.record.url}/slots/0?action={action}", {"Authorization": f"Bearer {self.record.key}"}
            # Not a pooled connection: the server may be closing the one that it has just streamed a reply on.
            with suppress(httpx2.HTTPError), httpx2.Client(headers=headers, timeout=120, trust_env=False) as client:
                return client.post(url, json={"filename": name}).is_success
            return False

        return Background(post).result(abort)
