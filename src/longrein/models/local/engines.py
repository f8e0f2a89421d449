"""Which llama.cpp runs the model, and how it is started."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from msgspec import Struct

from longrein.core.errors import ConfigError
from longrein.machine.extras import require_extra
from longrein.machine.own_code import find_program
from longrein.machine.settings import Setting, Settings
from longrein.machine.system import system

PROGRAM = Setting(
    "LONGREIN_LLAMA_SERVER",
    "The `llama-server` that runs [`local`](local-model.md#the-engine), or `wheel` for that of the `local` extra",
    in_dotenv=False,
)
PROGRAM_NAME = f"llama-server{system.PROGRAM_ENDING}"
RELEASE = "b12359"

# What llama.cpp is told, and why. The measurements are in docs/benchmarks.md.
BATCH_TOKENS = 128  # as fast on a CPU as any larger one, and progress and cancels wait for each batch
GPU_BATCH_TOKENS = 512
CACHE_MEGABYTES = 512  # for conversations that are out of the slot. Its default is 8 GB


class Engine(Struct, frozen=True):
    origin: str  # in words
    program: str = ""  # empty for the wheel
    stamp: int = 0  # changes with an upgrade


class Launch(Struct, frozen=True):
    """All that a running server must agree with to be used."""

    engine: Engine
    path: str
    stamp: int
    window: int
    version: str  # changes when Longrein is upgraded


def best_engine(settings: Settings, models: Path) -> Engine:
    named = settings.find(PROGRAM)
    if named and named.value == "wheel":
        return wheel()
    if named:
        if not (program := shutil.which(os.path.expanduser(named.value))):
            raise ConfigError(f"{named} is {named.value}, which is no program. Give the path of a llama-server.")
        return _program(f"named in {PROGRAM.name}", program)
    return found_engine(models) or wheel()


def found_engine(models: Path) -> Engine | None:
    if built_program(models).is_file():
        return _program("built for this CPU", str(built_program(models)))
    if program := find_program("llama-server"):
        return _program("on the path", program)
    if released_program(models).is_file():
        return _program(f"llama.cpp's release {RELEASE}", str(released_program(models)))
    return None


def built_program(models: Path) -> Path:
    return models / "engine" / PROGRAM_NAME


def released_program(models: Path) -> Path:
    return models / "engine" / RELEASE / PROGRAM_NAME


def wheel() -> Engine:
    require_extra("local", "Without a llama-server on the path, the local model")
    found = find_spec("xllamacpp")
    assert found and found.origin
    return Engine("the xllamacpp wheel", stamp=os.stat(found.origin).st_mtime_ns)


def _program(origin: str, program: str) -> Engine:
    return Engine(origin, os.path.abspath(program), os.stat(program).st_mtime_ns)


def threads() -> int | None:
    """How many threads to use, since llama.cpp by itself leaves half of a small machine idle."""
    count = os.cpu_count() or 1
    return count if count <= 4 else None


def command_for(launch: Launch, prefixes: Path, template: Path | None) -> tuple[list[str], dict[str, str]]:
    """The command, and variables for it. Tuning goes in variables, since an older build ignores one that it lacks."""
    if not launch.engine.program:
        arguments = [launch.path, str(launch.window), str(prefixes), str(template or "")]
        return [sys.executable, "-P", "-m", "longrein.models.local.serve", *arguments], {}
    command = [launch.engine.program, "--model", launch.path, "--ctx-size", str(launch.window), "--parallel", "1"]
    command += ["--host", "127.0.0.1", "--port", "0", "--jinja", "--no-slots", "--slot-save-path", str(prefixes)]
    if template:
        command += ["--chat-template-file", str(template)]
    variables = {"LLAMA_ARG_CACHE_RAM": str(CACHE_MEGABYTES), "LLAMA_ARG_OFFLINE": "1", "LLAMA_ARG_UI": "0"}
    has_gpu = b"MiB" in subprocess.run([launch.engine.program, "--list-devices"], capture_output=True).stdout
    variables["LLAMA_ARG_BATCH"] = str(GPU_BATCH_TOKENS if has_gpu else BATCH_TOKENS)
    if count := threads():
        variables["LLAMA_ARG_THREADS"] = str(count)
    return command, variables
