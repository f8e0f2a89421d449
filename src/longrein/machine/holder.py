"""Names the process that holds something, so that nobody has to wait for a dead one."""

import os
import socket
from contextlib import suppress


def this_process() -> str:
    return process_named(os.getpid())


def process_named(pid: int) -> str:
    return f"{_machine()} {pid}"


def is_dead(holder: str) -> bool:
    """Whether the holder has certainly ended. One on another machine may be alive."""
    machine, _, pid = holder.rpartition(" ")
    if machine != _machine() or os.name != "posix":  # on Windows, signal 0 is Ctrl-C
        return False
    try:
        os.kill(int(pid), 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    with suppress(OSError), open(f"/proc/{pid}/stat", "rb") as stat:
        return stat.read().rpartition(b") ")[2].startswith(b"Z")  # killed, and its parent has not looked yet
    return False


def _machine() -> str:
    with suppress(OSError):  # containers may share a host name, but not their process ids
        return f"{socket.gethostname()} {os.readlink('/proc/self/ns/pid')}"
    return socket.gethostname()
