"""What is asked of each file, and what is found there."""

import re
from collections.abc import Iterable, Sequence
from datetime import date
from decimal import Decimal
from typing import Literal, get_args

from msgspec import Struct

from longrein.core.errors import ToolError
from longrein.core.messages import Json
from longrein.core.words import say
from longrein.machine.text import folded

Kind = Literal["text", "number", "date", "flag", "list", "choice"]
Value = str | Decimal | date | bool | list[str] | None

MOST_FIELDS = 50
FILE, NOTES = "file", "notes"  # the table's own columns
_MOST_NAME_CHARS, _MOST_SPEC_CHARS = 100, 2000
_KINDS = {kind: kind for kind in get_args(Kind) if kind != "choice"}


class Field(Struct, frozen=True):
    name: str
    kind: Kind = "text"
    description: str = ""
    choices: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        """What a grid keeps its column under, so that no value of another type is taken for one of its own."""
        return f"{self.name}:{self.kind}"

    @property
    def meaning(self) -> str:
        return f"{self.name.replace('_', ' ')} {self.description}"

    @property
    def is_judged(self) -> bool:
        """Whether the model decides the value from a sentence, and does not copy it."""
        return self.kind in ("flag", "choice")


class Cell(Struct, frozen=True, omit_defaults=True):
    """One value, with its evidence.

    Args:
        value: None where the file does not give one.
        where: Its page, clause, sheet or line.
        quote: The file's own words that hold it, or that decided it.
        note: Why it is empty or in doubt, if there is more to say than that the file does not give it.
        currency: Of an amount, if one stands beside it.
    """

    value: Value = None
    path: str = ""
    where: str = ""
    page: int = 0
    quote: str = ""
    note: str = ""
    currency: str = ""


class Order(Struct, frozen=True):
    """What is asked of each file."""

    fields: tuple[Field, ...] = ()  # with none, the model is asked to propose some
    by_item: bool = False  # a row for each item in a file, and not one for the file
    instructions: str = ""  # the user's own
    is_fresh: bool = False  # what was kept from earlier runs is not used


class Found(Struct, frozen=True):
    """What one file gave: its rows, each with its cells by name."""

    rows: list[dict[str, Cell]] = []
    problem: str = ""  # what of the file could not be read, and why


def revived(cell: Json, field: Field) -> Cell:
    """A cell from its JSON, in which a number and a date are text."""
    value = cell.get("value")
    if isinstance(value, str) and field.kind in ("number", "date"):
        value = Decimal(value) if field.kind == "number" else date.fromisoformat(value)
    fields: Json = cell | {"value": value}
    return Cell(**fields)


def found_from(found: Json, fields: Sequence[Field]) -> Found:
    rows = [{field.name: revived(row[field.name], field) for field in fields} for row in found["rows"]]
    return Found(rows, found["problem"])


def fields_from(specs: Iterable[str]) -> list[Field]:
    """The fields that are each written as NAME:TYPE:DESCRIPTION. Raises `ToolError`."""
    fields, taken = list(map(_parsed, specs)), {FILE}
    if len(fields) > MOST_FIELDS:
        raise ToolError(say("too-many-fields", MOST_FIELDS))
    for field in fields:
        if folded(field.name) in taken:
            raise ToolError(say("field-name-taken", field.name))
        taken.add(folded(field.name))
    return fields


def _parsed(spec: str) -> Field:
    name, kind, description = (part.strip() for part in [*re.split(r"(?<!\\)[:：]", spec, maxsplit=2), "", ""][:3])
    name = _unescaped(name)
    if not 0 < len(name) <= _MOST_NAME_CHARS or not name.isprintable() or len(spec) > _MOST_SPEC_CHARS:
        raise ToolError(say("bad-field", spec[:60], _MOST_NAME_CHARS, f"{_MOST_SPEC_CHARS:,}"))
    choices = tuple(dict.fromkeys(filter(None, map(_unescaped, re.split(r"(?<!\\)[|｜]", kind)))))
    if len(choices) > 1:
        return Field(name, "choice", description, choices)
    if (known := _KINDS.get(kind.lower() or "text")) is None:
        raise ToolError(say("bad-field-type", name, kind[:60]))
    return Field(name, known, description)


def escaped(text: str) -> str:
    """A name or a choice as it is written in a field, with a backslash before each separator."""
    return re.sub("([:：|｜])", r"\\\1", text)


def _unescaped(text: str) -> str:
    return re.sub(r"\\([:：|｜])", r"\1", text).strip()
