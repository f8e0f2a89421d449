"""Fetches llama.cpp's own build, which has code for each kind of CPU, and uses a GPU by Vulkan or Metal."""

import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from longrein.core.errors import ConfigError
from longrein.machine import net
from longrein.machine.settings import Setting
from longrein.models.local.download import Source
from longrein.models.local.engines import PROGRAM_NAME, RELEASE, released_program

MIRROR = Setting(
    "LONGREIN_ENGINE_URL",
    "A mirror of llama.cpp's releases, for [the engine](local-model.md#the-engine)",
    in_dotenv=False,
)
HOME = "https://github.com/ggml-org/llama.cpp/releases/download"

# The end of each archive's name, its size and its SHA-256, by system and by whether the CPU is an ARM.
ARCHIVES = {
    ("darwin", True): (
        "macos-arm64.tar.gz",
        16907811,
        "82b00abc740160e1b9980e6cc79c117345fa34af058c80e6c0a69aa8ddccde75",
    ),
    ("darwin", False): (
        "macos-x64.tar.gz",
        12661621,
        "25320d529077ef5a3d16e7b5da26438f221d88c8c0930a32b0c79457f5eede56",
    ),
    ("linux", True): (
        "ubuntu-vulkan-arm64.tar.gz",
        29435221,
        "3f8ae812a58ac92e5a596ca9fbc988f52854d147c5a7fe1264dddc90c1d085b4",
    ),
    ("linux", False): (
        "ubuntu-vulkan-x64.tar.gz",
        36153377,
        "19b60f00395a3f4954e46a5037695bc1d843404fc9d3124f82a612ecd8fbe9f0",
    ),
    ("win32", True): (
        "win-vulkan-arm64.zip",
        26027698,
        "62cd50089cffdd825524a91c5a8819041eb75d8e2beacd6eca68194dba50574f",
    ),
    ("win32", False): (
        "win-vulkan-x64.zip",
        38090643,
        "e8d18c6e4210cca87e7307c2ea78363ac8d158e4e1397358ec96ab70b53a0d5e",
    ),
}


def fetch_release(models: Path, mirror: str) -> None:
    """Puts it in place once it has been seen to start. Raises `ConfigError` or `OSError`."""
    is_arm = platform.machine().lower() in ("arm64", "aarch64")
    if not (known := ARCHIVES.get((sys.platform, is_arm))):
        raise ConfigError("llama.cpp has no release for this system.")
    name, target = f"llama-{RELEASE}-bin-{known[0]}", released_program(models).parent
    target.parent.mkdir(parents=True, exist_ok=True)
    source = Source(net.checked_url(mirror or HOME, MIRROR.name), lambda *_: None)
    archive = source.fetch(f"/{RELEASE}/{name}", target.with_name(name), *known[1:])
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        shutil.unpack_archive(archive, Path(scratch, "unpacked"))  # its digest is known, so its paths are
        archive.unlink()
        program = next(Path(scratch).rglob(PROGRAM_NAME))
        trial = subprocess.run([program, "--list-devices"], capture_output=True, text=True, errors="replace")
        if trial.returncode:
            raise ConfigError(f"It does not start on this system: {trial.stderr.strip()[-300:]}")
        program.parent.rename(target)
