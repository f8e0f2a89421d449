"""Rules, written TOOL or TOOL(PATTERN), which allow a call, ask about it or deny it."""

import json
import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Any

from msgspec import Struct

from longrein.core.errors import ConfigError
from longrein.core.words import say
from longrein.machine.patterns import lazy_pattern
from longrein.machine.text import folded

_RULE = lazy_pattern(r"(?P<tool>[\w*-]+)\s*(?:[(（](?P<pattern>.*)[)）])?", re.DOTALL | re.ASCII)
_DEPTH_CHANGES = {"(": 1, "（": 1, ")": -1, "）": -1}
_SHELL_SYNTAX = r";&|<>$`(){}\n\r"


class Rule(Struct, frozen=True):
    tool: str
    pattern: str | None

    def __str__(self) -> str:
        return self.tool if self.pattern is None else f"{self.tool}({self.pattern})"

    def covers(self, tool: str, subject: str, arguments: Mapping[str, Any], is_command: bool) -> bool:
        """Whether the rule allows a call. It is read narrowly: no `*` stands for a second command or a redirection."""
        if not fnmatchcase(tool, self.tool):
            return False
        pattern, text = self._applied(subject, arguments)
        if is_command and pattern.strip("*") and _syntax_in(text) != _syntax_in(pattern):
            return False
        return _matches(pattern, text)

    def touches(self, tool: str, subject: str, arguments: Mapping[str, Any], is_command: bool) -> bool:
        """Whether the rule asks about or denies a call. It is read widely: in any case, in any part of a command."""
        if not fnmatchcase(tool, self.tool):
            return False
        pattern, text = map(folded, self._applied(subject, arguments))
        readings = [text]
        if is_command:
            parts = re.split(f"[{_SHELL_SYNTAX}]", re.sub(r"""['"\\]""", "", text))
            readings += [tail for part in parts for tail in _tails(part.split()[:200])]
        return any(_matches(pattern, reading) for reading in readings)

    def _applied(self, subject: str, arguments: Mapping[str, Any]) -> tuple[str, str]:
        """The pattern, and the text that it is about: `name=pattern` picks an argument."""
        if self.pattern is None:
            return "*", subject
        name, equals, pattern = self.pattern.partition("=")
        if not equals or name not in arguments:
            return self.pattern, subject
        is_subject = name == ("path" if "path" in arguments else "url")
        return pattern, subject if is_subject and subject else as_subject(arguments[name])


class Rules(Struct, frozen=True):
    allow: tuple[Rule, ...] = ()
    ask: tuple[Rule, ...] = ()
    deny: tuple[Rule, ...] = ()
    outer: "Rules | None" = None  # a parent's, which a child's can only narrow

    def chain(self) -> list["Rules"]:
        return [self, *(self.outer.chain() if self.outer else ())]


def parse_rules(written: Iterable[str]) -> tuple[Rule, ...]:
    """Read the rules in some texts. Each may hold several, with commas or line breaks between them."""
    rules = []
    for text in (part.strip() for each in written for part in _split(each) if part.strip()):
        if not (found := _RULE.fullmatch(text)):
            raise ConfigError(say("not-a-rule", repr(text)))
        rules.append(Rule(found["tool"], found["pattern"]))
    return tuple(rules)


def as_subject(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True, default=str)


def _split(text: str) -> list[str]:
    parts, depth = [""], 0
    for letter in text:
        depth += _DEPTH_CHANGES.get(letter, 0)
        if letter in ",，\n" and depth <= 0:
            parts.append("")
        else:
            parts[-1] += letter
    return parts


def _matches(pattern: str, text: str) -> bool:
    """Whether the text fits the pattern, in which only `*` is special. `git *` covers a bare `git` too."""
    escaped = re.sub(r"[?\[]", r"[\g<0>]", pattern)
    return fnmatchcase(text, escaped) or (escaped.endswith(" *") and fnmatchcase(text, escaped[:-2]))


def _syntax_in(text: str) -> list[str]:
    return re.findall(f"[{_SHELL_SYNTAX}]", text)


def _tails(words: list[str]) -> list[str]:
    """The command from each of its words on, without folders, so that `sudo /bin/rm x` is a use of `rm`."""
    return [" ".join([word.rpartition("/")[2], *words[index + 1 :]]) for index, word in enumerate(words)]
