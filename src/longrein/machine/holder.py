"""Names the process that holds something, so that nobody has to wait for a dead one."""

import os
import socket
from contextlib import suppress

from longrein.machine.system import system


def this_process() -> str:
    return process_named(os.getpid())


def process_named(pid: int) -> str:
    return f"{_machine()} {pid}"


def is_dead(holder: str) -> bool:
    """Whether the holder has certainly ended. One on another machine may be alive."""
    machine, _, pid = holder.rpartition(" ")
    return machine == _machine() and system.has_ended(int(pid))


def _machine() -> str:
    with suppress(OSError):  # containers may share a host name, but not their process ids
        return f"{socket.gethostname()} {os.readlink('/proc/self/ns/pid')}"
    return socket.gethostname()
