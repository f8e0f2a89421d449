"""A program that lays an overlay on the workspace, makes many paths look empty, and then starts bubblewrap.

Bubblewrap takes only a few thousand covers itself, and before 0.11 no overlay. These are in a namespace of their own,
and the sandbox cannot lift them.

Usage: covering.py SCRATCH OVERLAY COMMAND...  It starts in the workspace, and covers the paths in SCRATCH/covered.
"""

import ctypes
import os
import sys

_NEW_USERS, _NEW_MOUNTS = 0x10000000, 0x20000
_READ_ONLY, _REMOUNT, _BIND = 1, 32, 4096
_KEPT_FLAGS = os.ST_NOSUID | os.ST_NODEV | os.ST_NOEXEC  # a remount may not drop these


def main(scratch: str, overlay: str, *command: str) -> None:
    libc, user, group = ctypes.CDLL(None, use_errno=True), os.getuid(), os.getgid()

    def checked(result: int, what: str) -> None:
        if result:
            sys.exit(f"The sandbox cannot be set up: {what}: {os.strerror(ctypes.get_errno())}")

    def mount(source: str, target: str, flags: int, options: bytes | None = None) -> None:
        kind = options and b"overlay"
        checked(libc.mount(os.fsencode(source), os.fsencode(target), kind, ctypes.c_ulong(flags), options), "mount")

    checked(libc.unshare(_NEW_USERS | _NEW_MOUNTS), "unshare")
    for name, text in {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}.items():
        with open(f"/proc/self/{name}", "w") as setting:
            setting.write(text)
    if overlay:
        # By descriptor, since a path may hold a comma. Unless it is volatile, its end flushes the whole disk.
        layers = {"lower": ".", "upper": f"{overlay}/upper", "work": f"{overlay}/work"}
        options = [f"{layer}dir=/proc/self/fd/{os.open(path, os.O_PATH)}" for layer, path in layers.items()]
        mount("overlay", workspace := os.getcwd(), 0, ",".join([*options, "userxattr", "volatile"]).encode())
        os.chdir(workspace)
        os.mkdir(f"{overlay}/mounted")
    file, folder = f"{scratch}/empty", f"{scratch}/empty-folder"
    os.mkdir(folder)
    for empty in (file, folder):
        mount(empty, empty, _BIND)
        mount(empty, empty, _BIND | _REMOUNT | _READ_ONLY | os.statvfs(empty).f_flag & _KEPT_FLAGS)
    with open(f"{scratch}/covered", "rb") as listed:
        for path in filter(os.path.lexists, os.fsdecode(listed.read()).split("\0")):
            mount(folder if os.path.isdir(path) else file, path, _BIND)
    os.execv(command[0], command)


if __name__ == "__main__":
    main(*sys.argv[1:])
