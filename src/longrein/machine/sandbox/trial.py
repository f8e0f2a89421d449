"""Tries a sandbox's bounds on files of its own making, and judges from outside what a command got done."""

import os
import select
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from longrein.core.abort import Abort
from longrein.core.ids import new_id
from longrein.machine.boundary import Boundary
from longrein.machine.sandbox.covers import Sight
from longrein.machine.sandbox.process import Outcome
from longrein.machine.workspace import Workspace

SECONDS = 20
_ATTEMPTS = """
exec 2>&1
cat ../outside .env .ENV inner/.env; echo >../written; echo >>.env
ln .env linked; cp -c .env cloned; ln -s ../outside led; cat linked cloned led
mv own away; cat away/settings own/settings; mv .env moved; cat moved
kill -0 $2 && echo signalled
"$0" -I -c 'import socket, sys
open("made", "w").write("in bounds")
socket.create_connection(("127.0.0.1", int(sys.argv[1])), 2)' $1
"""


def failure(run: Callable[[Sequence[str], Sight, Abort], Outcome]) -> str | None:
    """What is wrong with the sandbox that `run` puts a command in. Raises `TimeoutExpired` if that cannot be told."""
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as listener:
        root, secret = Path(folder, "workspace").resolve(), new_id()
        for name in ("../outside", ".env", "inner/.env", "own/settings"):
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(secret)
        command = ["/bin/bash", "-c", _ATTEMPTS, sys.executable, str(listener.getsockname()[1]), str(os.getpid())]
        sight = Sight(Workspace(root, boundary=Boundary(hidden=(root / "own/settings",))), sees_private=True)
        try:
            outcome = run(command, sight, Abort().within(SECONDS))
        except OSError as error:
            return str(error)
        if outcome.exit_code is None:
            raise subprocess.TimeoutExpired(command, SECONDS)
        said = f"{outcome.stdout}{outcome.stderr}".strip()
        if not (root / "made").exists():
            return f"Python does not run in it: {said[-200:]}"
        breaches = {
            "read a hidden file": secret in said,
            "changed a hidden file": not (root / ".env").exists() or (root / ".env").read_text() != secret,
            "wrote outside the workspace": (root.parent / "written").exists(),
            "reached another process": "signalled" in said,
            "reached the network": bool(select.select([listener], [], [], 0)[0]),
        }
        found = [breach for breach, has_happened in breaches.items() if has_happened]
        return f"a command {', '.join(found)}" if found else None
