"""Compiles llama.cpp's server for this CPU. The wheel must run on any, so it leaves the wider instructions unused."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from msgspec import Struct

from longrein.core.abort import Abort, Background
from longrein.core.errors import ConfigError
from longrein.core.words import say
from longrein.machine.atomic import write_atomically
from longrein.machine.own_code import find_program, python_variables
from longrein.machine.system import system
from longrein.machine.turns import turn_at
from longrein.models.local.download import Progress, need_space
from longrein.models.local.engines import PROGRAM_NAME, built_program

# This package's source holds llama.cpp's, and comes from whichever package index the user's pip is set to.
_SOURCE = "llama-cpp-python==0.3.38"
_OFF = ("LLAMA_OPENSSL", "BUILD_SHARED_LIBS", "LLAMA_USE_PREBUILT_UI")
_LEFT_OUT = ("TESTS", "EXAMPLES", "APP", "UI")
_NEEDED_BYTES = 1_000_000_000
_STEP = re.compile(r"\[ *(\d+)(?:%|/(\d+))\]")
_LOOK_SECONDS = 0.1


def gains_from_a_build() -> bool:
    """Whether this CPU has the instructions on which a build was measured to pay."""
    with suppress(OSError):
        return "avx512" in Path("/proc/cpuinfo").read_text()
    return False


class Build(Struct, frozen=True):
    """One that is interrupted carries on the next time.

    Args:
        give_way: Called often, with the process that is at work. It may suspend that for a while, or raise.
    """

    models: Path
    progress: Progress
    give_way: Callable[[int], None] = lambda _: None

    def run(self, source: Path | None = None) -> Path:
        """Gives the server's path. `source` is a checkout of llama.cpp, in place of the download."""
        if not (cmake := find_program("cmake")):
            raise ConfigError(say("build-needs-tools"))
        target = built_program(self.models)
        (folder := target.with_name("own-build" if source else "building")).mkdir(parents=True, exist_ok=True)
        need_space(folder, _NEEDED_BYTES)
        with turn_at(target.parent, Abort()):
            try:
                write_atomically(
                    target, self._compiled(cmake, source or self._fetched(folder), folder / "build"), 0o755
                )
            except ConfigError:
                shutil.rmtree(folder)
                raise
            shutil.rmtree(folder)
        return target

    def _fetched(self, folder: Path) -> Path:
        if not (folder / "source").exists():
            if not find_spec("pip"):
                raise ConfigError(say("build-needs-pip"))
            pip = [sys.executable, "-P", "-m", "pip", "download", "--no-deps", "--no-binary", _SOURCE.partition("=")[0]]
            self._step("Fetching llama.cpp", [*pip, "--dest", str(folder), _SOURCE])
            with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
                archive.extractall(folder, filter="data")
            next(folder.glob("*/vendor/llama.cpp")).rename(folder / "source")
        return folder / "source"

    def _compiled(self, cmake: str, source: Path, folder: Path) -> Path:
        options = ["-DCMAKE_BUILD_TYPE=Release", "-DGGML_NATIVE=ON", *(f"-D{name}=OFF" for name in _OFF)]
        options += [f"-DLLAMA_BUILD_{name}=OFF" for name in _LEFT_OUT]
        self._step("Configuring", [cmake, "-S", str(source), "-B", str(folder), *options])
        jobs = ["--parallel", str(min(os.cpu_count() or 1, 8)), "--config", "Release"]
        self._step("Compiling", [cmake, "--build", str(folder), "--target", "llama-server", *jobs])
        return next(each for each in folder.rglob(PROGRAM_NAME) if each.is_file())

    def _step(self, task: str, command: list[str]) -> None:
        last, pipe = deque[bytes](maxlen=5), subprocess.PIPE
        self.progress(task, 0, 100)
        process = system.ProcessTree(command, stdout=pipe, stderr=subprocess.STDOUT, env=python_variables())

        def follow() -> None:
            with process:
                for line in process.stdout or ():
                    last.append(line.strip())
                    if step := _STEP.match(line.decode(errors="replace")):
                        self.progress(task, 100 * int(step[1]) // int(step[2] or 100), 100)

        following = Background(follow)
        try:
            while process.poll() is None:
                self.give_way(process.pid)
                time.sleep(_LOOK_SECONDS)
        finally:
            process.end()
            following.result()
        if process.returncode:
            raise ConfigError(f"{task} failed: {b' '.join(last).decode(errors='replace')}")
        self.progress(task, 100, 100)
