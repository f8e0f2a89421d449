"""Everything printed passes through here, so that no control sequence and no key reaches the terminal."""

import json
import logging
import os
import re
import sys
from pathlib import Path
from typing import Any, TextIO

import msgspec

from longrein.core.words import say
from longrein.machine.language import spoken
from longrein.machine.secrets import Secrets
from longrein.tools.output import as_json

secrets = Secrets()

_SEQUENCE = re.compile(r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|(?:\x1b\]|\x9d)[^\x07\x1b\x9c\n]*(?:\x07|\x1b\\|\x9c)")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_UNSAFE_IN_JSON = re.compile(r"[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_NOT_ASCII = re.compile(r"[^\x00-\x7e]")


def printable(text: str) -> str:
    return secrets.redact(_CONTROL.sub("", _SEQUENCE.sub("", text)))


def spelled_out(text: str) -> str:
    """The text with nothing dropped and nothing invisible, for what must be seen exactly, such as a command."""
    shown = (c if c.isprintable() or c in "\n\t\u3000" else ascii(c)[1:-1] for c in secrets.redact(text))
    return "".join(shown)


def one_line(text: str, width: int = 2000) -> str:
    line = " ".join(printable(text[: width * 4 + 500]).split())
    return line if len(line) <= width else f"{line[: width - 1]}…"


def from_home(folder: Path) -> Path:
    """A folder as a shell's prompt shows it, such as ~/office."""
    home = Path.home()
    return "~" / folder.relative_to(home) if folder.is_relative_to(home) else folder


def note(text: str) -> None:
    print(spoken(one_line(text)), file=sys.stderr, flush=True)


def write_json(value: Any, file: TextIO) -> None:
    print(json_line(value, file), end="", flush=True, file=file)


def json_line(value: Any, file: TextIO) -> str:
    """The value as one line of JSON, escaped where the terminal's encoding needs that."""
    unsafe = _UNSAFE_IN_JSON if (file.encoding or "").lower().replace("-", "") == "utf8" else _NOT_ASCII
    text = secrets.redact(msgspec.json.format(as_json(value), indent=0))
    return unsafe.sub(lambda found: json.dumps(found[0])[1:-1], text) + "\n"


class NoteHandler(logging.Handler):
    """Prints warnings. A bug's traceback is printed only on request, or where no turn on the screen points to it."""

    shows_bugs = bool(os.environ.get("LONGREIN_DEBUG"))

    def emit(self, record: logging.LogRecord) -> None:
        text = say("warning-line", record.getMessage())
        if record.exc_text:
            if self.shows_bugs:
                print(printable(f"{text}\n{record.exc_text}"), file=sys.stderr, flush=True)
        elif text != getattr(self, "last", ""):  # a command may assemble several agents from the same settings
            self.last = text
            note(text)


warnings = NoteHandler()
