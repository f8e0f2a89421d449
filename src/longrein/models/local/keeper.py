"""The process that owns the shared server: it starts the engine, and ends it when it is idle or no longer wanted."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from longrein.core.abort import Abort, Aborted
from longrein.machine.system import system
from longrein.machine.turns import turn_at
from longrein.models.local.engines import command_for
from longrein.models.local.record import Record, ServerFolder
from longrein.models.local.template import with_optional_date

_LOOK_SECONDS = 0.25


def main() -> None:
    folder, key = ServerFolder(Path(sys.argv[1])), sys.stdin.read()  # which ends once the record is written
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with turn_at(folder.alive, Abort()):
        record = folder.read()
        if record and record.key == key:
            _keep(record, folder)
        os._exit(0)  # with the lock still held, so that whoever gets it next knows that no process is left


def _keep(record: Record, folder: ServerFolder) -> None:
    with _started(record, folder) as engine:
        try:
            while engine.poll() is None and _is_wanted(record, folder):
                time.sleep(_LOOK_SECONDS)
        finally:
            engine.end()


def _started(record: Record, folder: ServerFolder) -> system.ProcessTree:
    template = None
    if text := with_optional_date(Path(record.launch.path)):
        template = folder.root / "template.jinja"
        template.write_text(text, "utf-8")
    command, variables = command_for(record.launch, folder.prefixes, template)
    return system.ProcessTree(
        command,
        bound=True,
        stdin=subprocess.PIPE,
        stdout=sys.stdout,
        stderr=sys.stderr,
        env=variables | dict(os.environ) | {"LLAMA_API_KEY": record.key},  # the key is in no process listing
    )


def _is_wanted(record: Record, folder: ServerFolder) -> bool:
    current = folder.read()
    if not current or current.key != record.key:
        return False
    at_once = Abort()
    at_once.allow(_LOOK_SECONDS)
    with suppress(Aborted, FileNotFoundError):
        if _is_idle(record, folder):
            with turn_at(folder.root, at_once):  # a request that is under way holds it
                if _is_idle(record, folder):
                    folder.record.unlink()
    return True


def _is_idle(record: Record, folder: ServerFolder) -> bool:
    return time.time() - folder.record.stat().st_mtime > record.idle_seconds


if __name__ == "__main__":
    main()
