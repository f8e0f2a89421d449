"""Local models for each size of machine."""

from contextlib import suppress
from pathlib import Path

from msgspec import Struct


class Recommended(Struct, frozen=True):
    name: str
    download: float  # gigabytes
    memory: int  # gigabytes that the machine should have, with room for a desktop's other programs
    is_measured: bool = False  # with Longrein. The others are chosen by their maker's scores for calling tools


_STRONGEST_FIRST = (
    Recommended("local/unsloth/Qwen3-30B-A3B-Instruct-2507-GGUF", 19, 30),
    Recommended("local/unsloth/Qwen3.5-9B-GGUF", 6, 15),
    Recommended("local/unsloth/Qwen3-4B-Instruct-2507-GGUF", 2.5, 7),
    Recommended("local", 2, 5, is_measured=True),
)


def fitting_in(gigabytes: float) -> list[Recommended]:
    return [each for each in _STRONGEST_FIRST if each.memory <= gigabytes]


def memory_gigabytes() -> float:
    """The machine's, or its container's if that is less."""
    import psutil

    total = psutil.virtual_memory().total
    with suppress(OSError, ValueError):
        total = min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return round(total / 2**30, 1)
