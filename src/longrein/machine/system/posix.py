"""Linux and macOS."""

import fcntl
import io
import os
import resource
import select
import shlex
import shutil
import signal
import subprocess
import sys
import termios
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from longrein.machine.system.spelling import as_stored

SHELL = "bash"
PROGRAM_ENDING = ""
OUTPUT_ENCODING = "gb18030"  # of a program that does not write UTF-8
REPLACE_TRIES = 1
APART: dict[str, Any] = {"start_new_session": True}  # for a process that Ctrl-C and the terminal's end must not reach

_PR_SET_PDEATHSIG = 1
_SF_DATALESS = 0x40000000


class ProcessTree(subprocess.Popen[bytes]):
    """A process that can be ended with all that it has started. A `bound` one also ends with its parent's thread."""

    def __init__(self, command: Sequence[str], bound: bool = False, **options: Any) -> None:
        prepare = _dying_with_parent() if bound and sys.platform == "linux" else None
        super().__init__(command, preexec_fn=prepare, **APART, **options)

    def end(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)
        self.wait()


def _dying_with_parent() -> Callable[[], object]:
    import ctypes

    return partial(ctypes.CDLL(None).prctl, _PR_SET_PDEATHSIG, signal.SIGKILL)


def has_ended(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    with suppress(OSError), open(f"/proc/{pid}/stat", "rb") as stat:
        return stat.read().rpartition(b") ")[2].startswith(b"Z")  # killed, and its parent has not looked yet
    return False


def cap_memory(most_bytes: int) -> None:
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_DATA, (most_bytes, most_bytes))


def allow_many_connections() -> None:
    with suppress(ValueError, OSError):
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(8192, hard)), hard))


def in_a_shell(command: str) -> Sequence[str]:
    return ["/bin/bash" if os.path.exists("/bin/bash") else "/bin/sh", "-c", command]


def shell_variables(portable: dict[str, str]) -> dict[str, str]:
    """The environment of an unconfined command, given the sandbox's."""
    return portable | {"PATH": f"{os.environ.get('PATH', '')}:{portable['PATH']}"}


def to_type(program: str) -> str:
    """A program's path as the start of a command that the user can paste."""
    return shlex.quote(program)


def real_path(path: str | Path) -> str:
    """The path with its links followed, and its names spelled as they are stored."""
    return as_stored(os.path.realpath(path)) if sys.platform == "darwin" else os.path.realpath(path)


def is_unsafe_name(path: str, root: Path) -> bool:
    return False


is_link: Callable[[os.DirEntry[str]], bool] = os.DirEntry.is_symlink


def stand_in_for(file: Path, other: Path) -> Path:
    """Makes the file readable at the other path, and gives the path to read."""
    try:
        other.symlink_to(file)
    except OSError:  # as in a guest's sandbox, or on a disk that has no links
        shutil.copyfile(file, other)
    return other


def is_in_the_cloud(path: str | Path) -> bool:
    """Whether reading the file would download it first."""
    with suppress(OSError):
        return sys.platform == "darwin" and bool(os.stat(path).st_flags & _SF_DATALESS)
    return False


def changed_ns(found: os.stat_result) -> int:
    """When the file was last written, or took the place of another."""
    return found.st_ctime_ns


def keep_to_user(path: str | Path) -> None:
    """Nothing is left to do for a file that was made with the mode 0o600."""


def copy_access(old: str | Path, new: str | Path) -> None:
    with suppress(OSError):
        found = os.stat(old)
        os.chown(new, found.st_uid, found.st_gid)


def is_held_open(error: OSError) -> bool:
    return False


@contextmanager
def lock_on(folder: Path) -> Iterator[Callable[[], bool]]:
    """Gives a way to try for a lock on the folder itself, which needs no file. It is given up at the end."""
    descriptor = os.open(folder, os.O_RDONLY)

    def take() -> bool:
        with suppress(BlockingIOError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        return False

    try:
        yield take
    finally:
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # closing is not enough, if the process has forked meanwhile
        os.close(descriptor)


def is_input_silent(seconds: float) -> bool:
    return not select.select([sys.stdin], [], [], seconds)[0]


def discard_typing() -> None:
    termios.tcflush(sys.stdin, termios.TCIFLUSH)


@contextmanager
def typing_held() -> Iterator[None]:
    """Keeps what is typed or pasted meanwhile off the screen and unedited, for Longrein to read."""
    before = termios.tcgetattr(sys.stdin)
    held = [*before[:3], before[3] & ~(termios.ECHO | termios.ICANON), *before[4:]]
    termios.tcsetattr(sys.stdin, termios.TCSANOW, held)
    sys.stdout.write("\x1b[?2004h")  # bracketed paste, so that pasted lines do not become separate commands
    sys.stdout.flush()
    try:
        yield
    finally:
        sys.stdout.write("\x1b[?2004l")
        sys.stdout.flush()
        termios.tcsetattr(sys.stdin, termios.TCSANOW, before)


def prepare_output() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
