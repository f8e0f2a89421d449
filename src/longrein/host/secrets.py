"""Keeps keys out of the log, and so out of the model's context and everything shown."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from longrein.core.events import Event
from longrein.host.text import trimmed, well_formed

MASK = "[redacted]"

_SHORTEST_KEY = 8  # a shorter one is a placeholder, and masking it would damage ordinary text
_PLACEHOLDERS = {"lm-studio", "lmstudio", "not-needed", "no-key-required", "placeholder", "anything", "password"}
_SECRET_NAME = re.compile(r"(API_?KEY|ACCESS_KEY|SECRET|SECRET_KEY|_TOKEN)$", re.IGNORECASE)
_DATABASE_PASSWORD = re.compile(r"postgres(?:ql)?://[^:/]*:(.+)@")


def bare_key(value: str) -> str:
    return re.sub(r"^Bearer\s+", "", trimmed(value))


def secrets_among(variables: Mapping[str, str]) -> set[str]:
    keys = {bare_key(value) for name, value in variables.items() if _SECRET_NAME.search(name)}
    return keys | {found[1] for value in variables.values() if (found := _DATABASE_PASSWORD.match(trimmed(value)))}


class Secrets:
    def __init__(self, values: Iterable[str] = ()) -> None:
        self._values: list[str] = []
        self.add(*values)

    def add(self, *values: str) -> None:
        keys = {well_formed(v) for v in values if len(v) >= _SHORTEST_KEY and v.lower() not in _PLACEHOLDERS}
        self._values = sorted({*self._values, *keys}, key=len, reverse=True)

    def joined(self, other: "Secrets") -> "Secrets":
        return Secrets([*self._values, *other._values])

    def redact(self, text: str) -> str:
        for value in self._values:
            text = text.replace(value, MASK)
        return well_formed(text)

    def event(self, event: Event) -> Event:
        try:
            encoded = msgspec.json.encode(event)
            if not any(msgspec.json.encode(value)[1:-1] in encoded for value in self._values):
                return event
        except UnicodeEncodeError:  # half a surrogate pair, which `redact` replaces
            pass
        return self.scrubbed(event)  # type: ignore[no-any-return]

    def scrubbed(self, value: Any) -> Any:
        match value:
            case str():
                return self.redact(value)
            case msgspec.Struct():
                return type(value)(**{name: self.scrubbed(getattr(value, name)) for name in value.__struct_fields__})
            case dict():
                return {self.scrubbed(key): self.scrubbed(item) for key, item in value.items()}
            case list() | tuple():
                return type(value)(map(self.scrubbed, value))
        return value

    def split(self, text: str) -> tuple[str, str]:
        for value in self._values:
            text = text.replace(value, MASK)
        held = len(text)
        for value in self._values:
            start = text.find(value[0], max(0, len(text) - len(value)))
            while start != -1 and not value.startswith(text[start:]):
                start = text.find(value[0], start + 1)
            if start != -1:
                held = min(held, start)
        return text[:held], text[held:]
