"""Names as file systems take them: macOS has several spellings of each, and Windows has some that are no file's."""

import ntpath
import os
import re
from functools import lru_cache

from longrein.machine.text import folded

_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[1-9¹²³]) *(\..*)?")


def as_stored(path: str) -> str:
    """The real path, with each name that the file system has found by another spelling put as it is listed."""
    folder, name = os.path.split(path)
    if not name:
        return path
    folder = as_stored(folder)
    try:
        found = os.lstat(os.path.join(folder, name))
        alike = _spellings(folder, os.stat(folder).st_mtime_ns).get(folded(name), [])
        if name not in alike:
            name = next((each for each in alike if os.path.samestat(found, os.lstat(f"{folder}/{each}"))), name)
    except OSError:  # it is yet to be made, or its folder cannot be listed
        pass
    return os.path.join(folder, name)


@lru_cache(maxsize=256)
def _spellings(folder: str, version: int) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for name in os.listdir(folder):
        names.setdefault(folded(name), []).append(name)
    return names


def is_no_plain_file(path: str, root: str) -> bool:
    """Whether Windows takes it for a device, a hidden stream, or a share other than the workspace's.

    Even to look at such a share would log in to its machine.
    """
    drive, rest = ntpath.splitdrive(path.replace("/", "\\"))
    if drive.startswith("\\") and drive.lower() != ntpath.splitdrive(root)[0].lower():
        return True
    is_beside_a_drive = bool(drive) and not rest.startswith("\\") and drive.endswith(":")  # a:x, as a stream of a is
    names = rest.split("\\")
    return is_beside_a_drive or "??" in names or any(":" in name or _DEVICE.fullmatch(name) for name in names)
