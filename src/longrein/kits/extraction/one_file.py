"""One file's piece of an extraction: reading it, asking about it, and keeping what was found."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from longrein.core.errors import ModelError, ToolError
from longrein.core.messages import Json
from longrein.core.protocols import Ask
from longrein.core.run import Run
from longrein.core.tokens import clip
from longrein.core.words import say
from longrein.formats.documents import TooSlowError
from longrein.formats.readers import Readers
from longrein.kits.extraction.fields import Cell, Found, Order
from longrein.kits.extraction.forms import Form
from longrein.kits.extraction.items import Items
from longrein.kits.extraction.keeping import Shelf, content_of
from longrein.kits.extraction.listing import located
from longrein.kits.extraction.questions import Questioner
from longrein.kits.extraction.text import Text
from longrein.machine.keys import KeyMask
from longrein.tools.kit import Host

_LEAST_ROOM = 400  # tokens
_PROPOSAL = "proposal"


class OneFile(Struct, frozen=True):
    host: Host
    readers: Readers
    run: Run
    order: Order

    def carry_out(self, name: str, ask: Ask) -> Json:
        """What was found, as JSON; or for an order without fields, those that the model proposes."""
        file = located(self.host.workspace, name)
        self.host.admit(file, self.run)
        content, model = content_of(file), Questioner(self.run, ask, self.order.instructions)
        if not self.order.fields:
            return {"fields": self._proposal(file, content, model)}
        text = self.text_of(file)
        while True:
            try:
                found = self._found(text, content, model)
                break
            except ModelError as error:
                if error.fault != "overflow" or model.room < 2 * _LEAST_ROOM:
                    raise
                model.room = min(model.room, error.window or model.room) // 2
        self._shelf(content).keep(found, self.order)
        return dict(msgspec.to_builtins(found))

    def text_of(self, file: Path) -> Text:
        try:
            document = self.readers.read(file, self.run.abort)
        except TooSlowError:
            self.run.abort.check()
            raise
        mask, redact = KeyMask(), self.run.journal.redactor.redact
        text = Text(document, lambda line: redact(mask(line)))
        if not text.whole:
            raise ToolError(" ".join(document.gaps) or say("has-no-text"))
        return text

    def _found(self, text: Text, content: str, model: Questioner) -> Found:
        fields, gaps = self.order.fields, text.document.gaps
        if self.order.by_item:
            found = Items(text, fields, model).found()
            return Found(found.rows, " ".join([*gaps, found.problem]).strip())
        cells: dict[str, Cell] = {} if self.order.is_fresh else self._shelf(content).cells(fields)
        cells |= Form(text, model, self._shelf("")).filled([field for field in fields if field.name not in cells])
        return Found([{field.name: cells[field.name] for field in fields}], " ".join(gaps))

    def _proposal(self, file: Path, content: str, model: Questioner) -> Sequence[Json]:
        asked = (_PROPOSAL, self.order.by_item)
        if self.order.is_fresh or not (fields := self._shelf(content).get([asked])[0]):
            proposed = model.proposal(clip(self.text_of(file).whole, min(model.room, 2000)), self.order.by_item)
            self._shelf(content).put({asked: (fields := msgspec.to_builtins(proposed))})
        return list(fields)

    def _shelf(self, content: str) -> Shelf:
        """That of the model which was last asked, as a fallback may have taken over."""
        return Shelf(self.run, content, self.run.model.name, self.order.instructions)
