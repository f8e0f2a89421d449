"""Input that is piped in."""

import os
import stat
import sys

from longrein.cli.output import note
from longrein.core.errors import ConfigError
from longrein.core.words import say
from longrein.engine.asking import MAX_INPUT_CHARS
from longrein.machine.encoding import decode
from longrein.machine.system import system

_QUIET_SECONDS = 2


def piped_text(most_chars: int = MAX_INPUT_CHARS) -> str:
    if sys.stdin is None or sys.stdin.isatty():
        return ""
    if system.is_input_silent(_QUIET_SECONDS):
        if stat.S_ISSOCK(os.fstat(sys.stdin.fileno()).st_mode):  # inherited from a service manager, and never closed
            return ""
        note(say("waiting-for-pipe"))
    if not (data := sys.stdin.buffer.read(4 * most_chars + 1)):
        return ""
    if len(data) > 4 * most_chars:
        raise ConfigError(f"The piped input is over {most_chars:,} characters. Put it in a workspace file.")
    decoded = decode(data)
    if decoded is None:
        raise ConfigError(say("pipe-not-text"))
    return decoded.strip("\n")
