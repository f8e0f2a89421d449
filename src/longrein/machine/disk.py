"""A guest's share of the disk."""

import math
import os
import shutil
import time
from collections.abc import Callable
from pathlib import Path

from longrein.core.errors import ShareError
from longrein.core.words import say
from longrein.machine.settings import Setting
from longrein.machine.workspace import Workspace

DISK_SHARE = Setting(
    "LONGREIN_USER_DISK_MB", "Each [user's share](users.md#fair-shares) of the disk. Default: 1000", in_dotenv=False
)
DEFAULT_SHARE_MB = 1000
BLOCK_BYTES = 4096  # even an empty file takes room


cache_shares: dict[Path, int] = {}  # by each guest's cache folder, the bytes that it may take


def room_in(workspace: Workspace) -> float:
    """How many bytes more the workspace may take; below zero once it is over. No guest takes most of what is free."""
    if not workspace.boundary.is_guest:
        return math.inf
    used = bytes_in(workspace.root)
    return min(workspace.boundary.disk_share, (used + shutil.disk_usage(workspace.root).free) / 2) - used


class FullDisk:
    """Says whether a command has written too much. It spends a tenth of the time looking."""

    def __init__(self, look: Callable[[], bool]) -> None:
        self._look, self._next_look = look, 0.0

    def __call__(self) -> bool:
        if (began := time.monotonic()) < self._next_look:
            return False
        is_full = self._look()
        self._next_look = began + 10 * (time.monotonic() - began)
        return is_full


def check_room(workspace: Workspace, file: Path, size: int) -> None:
    """Raises `ShareError` if the file cannot be given that size. It can always shrink."""
    if workspace.boundary.is_guest:
        growth = size - (file.stat().st_size if file.is_file() else -BLOCK_BYTES)
        if growth > 0 and growth > room_in(workspace):
            raise ShareError(full(workspace))


def full(workspace: Workspace) -> str:
    return say("share-of-disk", f"{workspace.boundary.disk_share // 10**6:,}")


def bytes_in(folder: Path) -> int:
    total, folders = 0, [str(folder)]
    for current in folders:
        try:
            for entry in os.scandir(current):
                total += max(BLOCK_BYTES, entry.stat(follow_symlinks=False).st_size)
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
        except FileNotFoundError:  # a command is at work
            continue
        except OSError:  # a folder that cannot be looked into may hold anything
            return 2**62
    return total
