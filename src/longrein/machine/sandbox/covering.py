"""A program that makes many paths look empty, and then starts bubblewrap, which takes only a few thousand itself.

Usage: covering.py SCRATCH LIST COMMAND...  The covers are in a namespace of its own, and the sandbox cannot lift them.
"""

import ctypes
import os
import sys
from pathlib import Path

_NEW_USERS, _NEW_MOUNTS = 0x10000000, 0x20000
_READ_ONLY, _REMOUNT, _BIND = 1, 32, 4096
_KEPT_FLAGS = os.ST_NOSUID | os.ST_NODEV | os.ST_NOEXEC  # a remount may not drop these


def main(scratch: str, listed: str, *command: str) -> None:
    libc, user, group = ctypes.CDLL(None, use_errno=True), os.getuid(), os.getgid()

    def checked(result: int, what: str) -> None:
        if result:
            sys.exit(f"The sandbox cannot hide the private files: {what}: {os.strerror(ctypes.get_errno())}")

    def mount(empty: str, target: str, flags: int) -> None:
        checked(libc.mount(os.fsencode(empty), os.fsencode(target), None, ctypes.c_ulong(flags), None), "mount")

    checked(libc.unshare(_NEW_USERS | _NEW_MOUNTS), "unshare")
    for name, text in {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}.items():
        Path("/proc/self", name).write_text(text)
    file, folder = f"{scratch}/empty", f"{scratch}/empty-folder"
    os.mkdir(folder)
    for empty in (file, folder):
        mount(empty, empty, _BIND)
        mount(empty, empty, _BIND | _REMOUNT | _READ_ONLY | os.statvfs(empty).f_flag & _KEPT_FLAGS)
    for path in os.fsdecode(Path(listed).read_bytes()).split("\0"):
        if os.path.lexists(path):
            mount(folder if os.path.isdir(path) else file, path, _BIND)
    os.execv(command[0], command)


if __name__ == "__main__":
    main(*sys.argv[1:])
