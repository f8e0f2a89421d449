"""Keeps what was found by the file's content, the field and the model, so that nothing is asked twice."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from longrein.core.errors import ToolError
from longrein.core.run import Run
from longrein.core.words import say
from longrein.formats.documents import MAX_BYTES, reading_version
from longrein.kits.extraction.fields import Cell, Field, Found, Order, found_from, revived
from longrein.machine.contents import digest_of_file

_VERSION = 1  # raise it when the same file would give other cells
_PROBLEM = "problem"


def content_of(file: Path) -> str:
    """What the file holds, and how that is read. Raises `ToolError`."""
    try:
        if file.stat().st_size > MAX_BYTES:
            raise ToolError(say("document-too-large", MAX_BYTES // 10**6))
        with file.open("rb") as opened:
            return f"{digest_of_file(opened)} {file.suffix.lower()} {reading_version(file.name)}"
    except OSError as error:
        raise ToolError(error.strerror) from error


class Shelf(Struct, frozen=True):
    """What one model has found in one content, for one user."""

    run: Run
    content: str
    model: str
    instructions: str

    def found(self, order: Order) -> Found | None:
        """All that the order asks for, if it is here."""
        if order.by_item:
            whole = self.get([order.fields])[0]
            return whole and found_from(whole, order.fields)
        problem, *cells = self.get([_PROBLEM, *order.fields])
        if problem is None or None in cells:
            return None
        return Found([{f.name: revived(cell, f) for f, cell in zip(order.fields, cells, strict=True)}], problem)

    def cells(self, fields: Sequence[Field]) -> dict[str, Cell]:
        pairs = zip(fields, self.get(fields), strict=True)
        return {field.name: revived(cell, field) for field, cell in pairs if cell is not None}

    def keep(self, found: Found, order: Order) -> None:
        if order.by_item:
            self.put({order.fields: found})
        else:
            self.put({_PROBLEM: found.problem} | {field: found.rows[0][field.name] for field in order.fields})

    def get(self, questions: Sequence[object]) -> list[Any]:
        keys = list(map(self._key, questions))
        kept = self.run.journal.store.kept(keys)
        return [msgspec.json.decode(kept[key]) if key in kept else None for key in keys]

    def put(self, answers: Mapping[Any, object]) -> None:
        results = {self._key(asked): msgspec.json.encode(answer).decode() for asked, answer in answers.items()}
        self.run.journal.store.keep(self.run.session_id, results)

    def _key(self, question: object) -> str:
        about = [_VERSION, self.run.state.user, self.content, self.model, self.instructions, question]
        return hashlib.sha256(msgspec.json.encode(about)).hexdigest()[:32]
