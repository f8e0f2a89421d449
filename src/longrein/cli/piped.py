"""Input that is piped in."""

import os
import select
import stat
import sys

from longrein.cli.output import note
from longrein.core.errors import ConfigError
from longrein.core.words import say
from longrein.engine.asking import MAX_INPUT_CHARS
from longrein.machine.encoding import decode

_QUIET_SECONDS = 2


def piped_text(most_chars: int = MAX_INPUT_CHARS) -> str:
    if sys.stdin is None or sys.stdin.isatty():
        return ""
    if sys.platform != "win32" and not select.select([sys.stdin], [], [], _QUIET_SECONDS)[0]:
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
