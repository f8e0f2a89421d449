"""Keeps keys out of the log, and so out of the model's context and everything shown.

What a tool is given is never changed: a call in the log says which key each mask stands for, and gets it back to run.
"""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import takewhile
from operator import eq
from typing import Any

import msgspec
from msgspec.structs import replace

from longrein.core.events import Event, FilesChanged, RunStarted
from longrein.core.messages import ToolCall
from longrein.machine.text import trimmed, well_formed

MASK = "[redacted]"

_SHORTEST_KEY = 8  # a shorter one is a placeholder, and masking it would damage ordinary text
_LONG_KEY = 16
_PLACEHOLDERS = {"lm-studio", "lmstudio", "not-needed", "no-key-required", "placeholder", "anything", "password"}
_SECRET_NAME = re.compile(r"(API_?KEY|ACCESS_KEY|SECRET|SECRET_KEY|_TOKEN)$", re.IGNORECASE)
_DATABASE_URL = re.compile(r"(postgres(?:ql)?://[^:/]*):(.+)@(.*)")
# Fields that Longrein itself fills in and finds things by. A password may be an ordinary word, such as "cancelled".
_STRUCTURAL = {"id", "call_id", "name", "tool", "model", "status", "outcome", "kind", "purpose", "aside", "workspace"}


def bare_key(value: str) -> str:
    return re.sub(r"^Bearer\s+", "", trimmed(value))


def secrets_among(variables: Mapping[str, str]) -> set[str]:
    secrets = {bare_key(value) for name, value in variables.items() if _SECRET_NAME.search(name)}
    for value in variables.values():
        if found := _DATABASE_URL.match(trimmed(value)):
            before, password, after = found.groups()
            # A word that the rest of the address shows, as "postgres" often is, is a secret only in its place.
            secrets.add(f"{before}:{password}@" if password in f"{before} {after}" else password)
    return secrets


class Secrets:
    def __init__(self, values: Iterable[str] = ()) -> None:
        self._values: list[str] = []
        self.add(*values)

    def add(self, *values: str) -> None:
        keys = {well_formed(v) for v in values if len(v) >= _SHORTEST_KEY and v.lower() not in _PLACEHOLDERS}
        if self._values and keys <= set(self._values):
            return
        self._values = sorted({*self._values, *keys}, key=len, reverse=True)
        self._ends = [(key, _telling_start(key), _telling_start(key[::-1])[::-1]) for key in self._values]
        self._signs = [msgspec.json.encode(end)[1:-1] for _, *ends in self._ends for end in ends]

    def joined(self, other: "Secrets") -> "Secrets":
        return Secrets([*self._values, *other._values])

    def spans_in(self, text: str) -> list[tuple[int, int]]:
        return [found.span() for value in self._values for found in re.finditer(re.escape(value), text)]

    def redact(self, text: str) -> str:
        """Masks each key, and what is left of one that a limit on length has cut in two."""
        text = self._without_whole_keys(text)
        for key, start, end in self._ends:
            if start in text:
                text = _without_starts(text, key, start)
            if end in text:
                text = _without_starts(text[::-1], key[::-1], end[::-1], MASK[::-1])[::-1]
        return well_formed(text)

    def event(self, event: Event) -> Event:
        try:
            encoded = msgspec.json.encode(event)
            if not any(sign in encoded for sign in self._signs):
                return event
        except UnicodeEncodeError:  # half a surrogate pair, which `redact` replaces
            pass
        return self.scrubbed(event)  # type: ignore[no-any-return]

    def scrubbed(self, value: Any) -> Any:
        match value:
            case FilesChanged():  # undo needs each name as it is
                return value
            case RunStarted():  # and another process needs the paths and rules among the flags
                flags = {name: self.scrubbed(each) for name, each in value.setup.items() if name == "instructions"}
                setup = with_strings(value.setup, well_formed) | flags
                return replace(self._with_fields_scrubbed(value), setup=setup)
            case ToolCall():
                return self._masked(value)
            case msgspec.Struct():
                return self._with_fields_scrubbed(value)
            case list() | tuple():
                return type(value)(map(self.scrubbed, value))
        return with_strings(value, self.redact)

    def revealed(self, call: ToolCall) -> ToolCall:
        if not call.masked:
            return call
        keys = {_tag(key): key for key in (MASK, *self._values)}
        if not keys.keys() >= set(call.masked):
            return replace(call, fault="its arguments hold a key that is no longer in the settings.")
        tags = iter(call.masked)

        def unmasked(text: str) -> str:
            return re.sub(re.escape(MASK), lambda _: keys[next(tags)], text)

        return replace(call, arguments=with_strings(call.arguments, unmasked), masked=())

    def split(self, text: str) -> tuple[str, str]:
        text = self._without_whole_keys(text)
        held = len(text)
        for value in self._values:
            start = text.find(value[0], max(0, len(text) - len(value)))
            while start != -1 and not value.startswith(text[start:]):
                start = text.find(value[0], start + 1)
            if start != -1:
                held = min(held, start)
        return text[:held], text[held:]

    def _without_whole_keys(self, text: str) -> str:
        for value in self._values:
            text = text.replace(value, MASK)
        return text

    def _with_fields_scrubbed(self, value: Any) -> Any:
        fields = {}
        for name in value.__struct_fields__:
            field = getattr(value, name)
            fields[name] = with_strings(field, well_formed) if name in _STRUCTURAL else self.scrubbed(field)
        return type(value)(**fields)

    def _masked(self, call: ToolCall) -> ToolCall:
        tags, any_key = list[str](), "|".join(map(re.escape, (MASK, *self._values)))

        def noted(found: re.Match[str]) -> str:
            tags.append(_tag(found[0]))
            return MASK

        arguments = with_strings(call.arguments, lambda text: re.sub(any_key, noted, well_formed(text)))
        masked = call.masked or (tuple(tags) if set(tags) - {_tag(MASK)} else ())
        scrubbed: ToolCall = self._with_fields_scrubbed(call)
        return replace(scrubbed, arguments=arguments, masked=masked)


def with_strings(value: Any, change: Callable[[str], str]) -> Any:
    match value:
        case str():
            return change(value)
        case dict():
            return {with_strings(key, change): with_strings(item, change) for key, item in value.items()}
        case list() | tuple():
            return type(value)(with_strings(item, change) for item in value)
    return value


def _tag(key: str) -> str:
    """A tag that is enough to tell a few keys apart, and too little to guess one from."""
    return hashlib.sha256(key.encode()).hexdigest()[:4]


def _telling_start(key: str) -> str:
    """The shortest start of a long key that is neither a word nor a number, and so would not turn up by chance."""
    if len(key) >= _LONG_KEY and "://" not in key:
        for length in range(_SHORTEST_KEY, len(key)):
            if re.search(r"\d", key[:length]) and re.search("[A-Za-z]", key[:length]):
                return key[:length]
    return key


def _without_starts(text: str, key: str, start: str, mask: str = MASK) -> str:
    def pieces() -> Iterator[str]:
        done = 0
        while (at := text.find(start, done)) != -1:
            yield text[done:at] + mask
            done = at + sum(takewhile(bool, map(eq, key, text[at : at + len(key)])))
        yield text[done:]

    return "".join(pieces())
