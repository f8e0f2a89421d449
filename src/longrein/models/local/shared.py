"""Finds the user's one server, or starts it. Call `running` only while holding the turn at the server's folder."""

import re
import secrets
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from longrein.core.abort import Abort, Aborted
from longrein.core.errors import ModelError
from longrein.core.threads import spawn
from longrein.core.words import say
from longrein.machine import holder
from longrein.machine.own_code import python_variables
from longrein.machine.secrets import secrets_among
from longrein.machine.system import system
from longrein.machine.turns import turn_at
from longrein.models.local.engines import Launch
from longrein.models.local.record import Record, ServerFolder

_LOOK_SECONDS = 0.05
_STOP_SECONDS = 20
_ANSWER_SECONDS = 10
_PROBE_PAUSES = (0.05, 0.2, 0.5, 1, 0)


def running(
    folder: ServerFolder, launch: Launch, idle_seconds: float, abort: Abort, loading: Callable[[], None]
) -> Record:
    """The record of a server that answers, with this model. Whatever else is there gives way to it."""
    record = current(folder)
    if record and record.launch == launch and record.url and _is_healthy(record, abort):
        return record
    loading()
    if not record or record.launch != launch or record.url:
        stop(folder)
        record = _started(folder, launch, idle_seconds)
    while True:
        has_ended = holder.is_dead(record.keeper)
        said = folder.log.read_text("utf-8", "replace")
        if has_ended:
            folder.record.unlink(missing_ok=True)
            raise ModelError(say("engine-cannot-load", launch.engine.origin, launch.path, _cause(said)))
        address = re.search(r"listening on\W+(http://127\.0\.0\.1:[1-9]\d*)\s", said)
        if address and _answers(ready := replace(record, url=address[1])):
            folder.write(ready)
            return ready
        abort.sleep(_LOOK_SECONDS)


def current(folder: ServerFolder) -> Record | None:
    record = folder.read()
    return record if record and not holder.is_dead(record.keeper) else None


def stop(folder: ServerFolder) -> None:
    """Returns when the server has gone. No signal is sent, since a stale record may name another program's process."""
    folder.record.unlink(missing_ok=True)
    patience = Abort()
    patience.allow(_STOP_SECONDS)
    try:
        with suppress(FileNotFoundError), turn_at(folder.alive, patience):
            folder.slot.unlink(missing_ok=True)
    except Aborted:
        raise ModelError(say("server-does-not-stop")) from None


def start_apart(module: str, folder: ServerFolder, log: Path) -> "subprocess.Popen[bytes]":
    """Starts one of this package's processes, which outlives the command, and gets none of its keys."""
    with log.open("wb") as output:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.{module}", str(folder.root)],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            cwd=folder.root,
            env={name: value for name, value in python_variables().items() if not secrets_among({name: value})},
            **system.APART,
        )
    spawn(process.wait)
    return process


def _started(folder: ServerFolder, launch: Launch, idle_seconds: float) -> Record:
    keeper = start_apart("keeper", folder, folder.log)
    record = Record(launch, secrets.token_urlsafe(24), holder.process_named(keeper.pid), idle_seconds)
    assert keeper.stdin
    with keeper.stdin:
        folder.write(record)
        keeper.stdin.write(record.key.encode())
    return record


def _is_healthy(record: Record, abort: Abort) -> bool:
    """One failed probe proves nothing, and a restart would lose all that the server has read."""
    for pause in _PROBE_PAUSES:
        if _answers(record):
            return True
        if holder.is_dead(record.keeper):
            break
        abort.sleep(pause)
    return False


def _answers(record: Record) -> bool:
    import httpx2

    # Not on a pooled connection, which the server may be closing.
    with suppress(httpx2.HTTPError), httpx2.Client(timeout=_ANSWER_SECONDS, trust_env=False, verify=False) as client:
        return client.get(f"{record.url}/props", headers={"Authorization": f"Bearer {record.key}"}).is_success
    return False


def _cause(log: str) -> str:
    lines = log.splitlines()
    errors = [line.partition(" E ")[2] for line in lines if " E " in line]
    return (errors or lines[-1:] or ["it stopped without a word. It may need more memory, or a CPU with AVX2."])[0]
