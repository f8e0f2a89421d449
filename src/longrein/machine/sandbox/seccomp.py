"""Has Linux hold up each system call that changes a file, until Longrein has taken note of it.

The barrier is bubblewrap's. This is bookkeeping, which refuses only what could not be undone.
"""

import ctypes
import errno
import fcntl
import os
import platform
import struct
from contextlib import suppress
from functools import cache
from typing import Literal, NamedTuple


class Place(NamedTuple):
    """Which of a call's arguments name a file."""

    folder: int | None  # the descriptor that a relative path starts from; None for the current folder
    path: int | None  # None if the descriptor is the file itself


class Syscall(NamedTuple):
    effect: Literal["write", "change", "entry", "symlink", "link", "move"]  # the first two follow a last link
    target: Place
    source: Place | None = None
    flags: int | None = None  # the argument that says whether a file is opened for writing
    how: int | None = None  # the argument that points to such flags, where the filter cannot read them


_FIRST, _AT = Place(None, 0), Place(0, 1)
# Each call's number on x86-64 and on ARM64.
_CALLS: list[tuple[int, int | None, Syscall]] = [
    (2, None, Syscall("write", _FIRST, flags=1)),  # open
    (85, None, Syscall("write", _FIRST)),  # creat
    (257, 56, Syscall("write", _AT, flags=2)),  # openat
    (437, 437, Syscall("write", _AT, how=2)),  # openat2
    (76, 45, Syscall("change", _FIRST)),  # truncate
    (90, None, Syscall("change", _FIRST)),  # chmod
    (91, 52, Syscall("change", Place(0, None))),  # fchmod
    (268, 53, Syscall("change", _AT)),  # fchmodat
    (452, 452, Syscall("change", _AT)),  # fchmodat2
    (83, None, Syscall("entry", _FIRST)),  # mkdir
    (258, 34, Syscall("entry", _AT)),  # mkdirat
    (84, None, Syscall("entry", _FIRST)),  # rmdir
    (87, None, Syscall("entry", _FIRST)),  # unlink
    (263, 35, Syscall("entry", _AT)),  # unlinkat
    (133, None, Syscall("entry", _FIRST)),  # mknod
    (259, 33, Syscall("entry", _AT)),  # mknodat
    (88, None, Syscall("symlink", Place(None, 1))),  # symlink
    (266, 36, Syscall("symlink", Place(1, 2))),  # symlinkat
    (86, None, Syscall("link", Place(None, 1))),  # link
    (265, 37, Syscall("link", Place(2, 3))),  # linkat
    (82, None, Syscall("move", Place(None, 1), _FIRST)),  # rename
    (264, 38, Syscall("move", Place(2, 3), _AT)),  # renameat
    (316, 276, Syscall("move", Place(2, 3), _AT)),  # renameat2
]
_IO_URING = 425  # It would get past the filter, so it is refused. Programs then fall back to the calls above.
_X32 = 0x40000000  # marks a second numbering of the calls, which would get past it too
_MACHINES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}
_SECCOMP = {"x86_64": 317, "aarch64": 277}

_LOAD, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_ALLOW, _NOTIFY, _NO_SUCH_CALL = 0x7FFF0000, 0x7FC00000, 0x00050000 | errno.ENOSYS
_NOT_PERMITTED = 0x00050000 | errno.EPERM
WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_NO_NEW_PRIVILEGES, _SET_FILTER, _NEW_LISTENER, _UNINTERRUPTED = 38, 1, 8, 32
_RECEIVE, _SEND, _CONTINUE = 0xC0502100, 0xC0182101, 1
_NOTICE = struct.Struct("=QIIiIQ6Q")


class Notice(NamedTuple):
    id: int
    thread: int
    call: Syscall | None  # None for a program of another architecture, whose calls are not known
    arguments: tuple[int, ...]


def listen() -> int:
    """Puts the filter on this thread and on all that it starts, for good. Raises `OSError`."""
    if platform.machine() not in _MACHINES or ctypes.sizeof(ctypes.c_void_p) != 8:
        raise OSError(errno.ENOSYS, "the system calls of this processor are not known")
    libc, code = ctypes.CDLL(None, use_errno=True), ctypes.create_string_buffer(_filter())
    program = struct.pack("HP", len(code) // 8, ctypes.addressof(code))
    libc.prctl(_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    for flags in (_NEW_LISTENER | _UNINTERRUPTED, _NEW_LISTENER):  # the first needs Linux 5.19
        numbers = map(ctypes.c_long, (_SECCOMP[platform.machine()], _SET_FILTER, flags))
        if (listener := int(libc.syscall(*numbers, program))) >= 0:
            return listener
    raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def receive(listener: int) -> Notice | None:
    """The next call that the filter has held up, or None if its thread has died meanwhile."""
    try:
        notice_id, thread, _, number, machine, _, *arguments = _NOTICE.unpack(
            fcntl.ioctl(listener, _RECEIVE, bytes(_NOTICE.size))
        )
    except FileNotFoundError:
        return None
    call = _known_calls().get(number) if machine == _MACHINES[platform.machine()] else None
    return Notice(notice_id, thread, call, tuple(arguments))


def answer(listener: int, notice: Notice, is_allowed: bool) -> None:
    error, flags = (0, _CONTINUE) if is_allowed else (-errno.EPERM, 0)
    with suppress(FileNotFoundError):
        fcntl.ioctl(listener, _SEND, struct.pack("=QqiI", notice.id, 0, error, flags))


@cache
def _known_calls() -> dict[int, Syscall]:
    if platform.machine() == "x86_64":
        return {number: call for number, _, call in _CALLS}
    return {number: call for _, number, call in _CALLS if number}


def refusing_links() -> bytes:
    """A filter for bubblewrap to put on a command, which then cannot make a symbolic link. Empty if there is none."""
    if platform.machine() not in _MACHINES:
        return b""
    numbers = [number for number, call in _known_calls().items() if call.effect == "symlink"]
    steps = [step for number in numbers for step in ((_IF_EQUAL, 0, 1, number), (_RETURN, 0, 0, _NOT_PERMITTED))]
    return _program(steps, for_other_machines=_NO_SUCH_CALL)


def _filter() -> bytes:
    steps = []
    for number, call in _known_calls().items():
        if call.flags is None:
            steps += [(_IF_EQUAL, 0, 1, number), (_RETURN, 0, 0, _NOTIFY)]
        else:
            steps += [(_IF_EQUAL, 0, 4, number), (_LOAD, 0, 0, 16 + 8 * call.flags), (_IF_ANY_BIT, 0, 1, WRITING)]
            steps += [(_RETURN, 0, 0, _NOTIFY), (_RETURN, 0, 0, _ALLOW)]
    return _program(steps, for_other_machines=_NOTIFY)


def _program(on_the_number: list[tuple[int, int, int, int]], for_other_machines: int) -> bytes:
    """Classic BPF. Each step is a code, how many steps to skip if its test holds and if not, and a value."""
    steps = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, _MACHINES[platform.machine()]), (_RETURN, 0, 0, for_other_machines)]
    steps.append((_LOAD, 0, 0, 0))
    steps += [(_IF_EQUAL, 0, 1, _IO_URING), (_RETURN, 0, 0, _NO_SUCH_CALL)]
    steps += [(_IF_ANY_BIT, 0, 1, _X32), (_RETURN, 0, 0, _NO_SUCH_CALL)]
    return b"".join(struct.pack("HBBI", *step) for step in [*steps, *on_the_number, (_RETURN, 0, 0, _ALLOW)])
