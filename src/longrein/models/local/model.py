"""A model that is served by the embedded llama.cpp, in a child process."""

import json
import os
import secrets
import subprocess
import sys
import tempfile
import threading
import weakref
from pathlib import Path

from msgspec.structs import replace

from longrein.core.abort import Abort, Background
from longrein.core.errors import ModelError
from longrein.core.messages import Reply
from longrein.core.protocols import Emit, Profile, Request
from longrein.host.extras import require_extra
from longrein.host.secrets import secrets_among
from longrein.models.endpoint import Endpoint, Options
from longrein.models.local.hub import Progress
from longrein.models.local.weights import weights_for
from longrein.models.providers import PROVIDERS
from longrein.models.server import ServerModel
from longrein.models.size import is_small

DEFAULT_WINDOW = 8192
_SMALL_FILE_BYTES = 4e9


class LocalModel:
    """Fetches the weights when it is made, and starts the server when it is first asked, or asked after a crash."""

    is_local = True

    def __init__(self, name: str, models: Path, options: Options, progress: Progress) -> None:
        require_extra("local", "The local model")
        self.name = name
        self._options = replace(options, window=options.window or DEFAULT_WINDOW)
        self._path = weights_for(name.partition("/")[2], models, progress)
        self._small = is_small(self._path.name) or self._path.stat().st_size < _SMALL_FILE_BYTES
        self._lock = threading.Lock()
        self._running: tuple[subprocess.Popen[str], ServerModel] | None = None

    def profile(self, abort: Abort) -> Profile:
        return Profile(self._options.window, "Raise LONGREIN_CONTEXT_WINDOW", self._small)

    def complete(self, request: Request, emit: Emit, abort: Abort) -> Reply:
        return Background(self.server).result(abort).complete(request, emit, abort)

    def server(self) -> ServerModel:
        with self._lock:
            if self._running is None or self._running[0].poll() is not None:
                self._running = self._start()
            return self._running[1]

    def close(self) -> None:
        if self._running:
            _stop(self._running[0])

    def _start(self) -> tuple["subprocess.Popen[str]", ServerModel]:
        key = secrets.token_urlsafe(24)
        settings = {"path": str(self._path), "key": key, "window": self._options.window}
        with tempfile.TemporaryFile() as log:
            process = subprocess.Popen(
                [sys.executable, "-P", str(Path(__file__).with_name("serve.py"))],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                env={name: value for name, value in os.environ.items() if not secrets_among({name: value})},
                start_new_session=True,  # Ctrl-C cancels a turn, and must not reach the server
            )
            weakref.finalize(self, _stop, process)
            assert process.stdin and process.stdout
            process.stdin.write(json.dumps(settings) + "\n")
            process.stdin.flush()
            address = process.stdout.readline().strip()
            if not address:
                log.seek(0)
                raise ModelError(f"llama.cpp could not load {self._path}: {_cause(log.read())}")
        provider = PROVIDERS["llamacpp"]
        endpoint = Endpoint(
            name=self.name, model="local", url=f"{address}/v1", key=key, provider=provider, options=self._options
        )
        return process, ServerModel(endpoint)


def _stop(process: "subprocess.Popen[str]") -> None:
    with process:
        process.kill()


def _cause(log: bytes) -> str:
    lines = log.decode(errors="replace").splitlines()
    errors = [line.partition(" E ")[2] for line in lines if " E " in line]
    return (errors or lines[-1:] or ["it stopped without a word. It may need more memory, or a CPU with AVX2."])[0]
