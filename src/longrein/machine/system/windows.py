"""Windows. Each name is explained in `posix`. pywin32 is imported where it is used, since it slows the start."""

import ctypes
import hashlib
import io
import msvcrt
import os
import shutil
import stat
import string
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from longrein.core.errors import ToolError
from longrein.machine.system.spelling import is_no_plain_file

assert sys.platform == "win32"

SHELL = "cmd.exe"
PROGRAM_ENDING = ".exe"
OUTPUT_ENCODING = f"cp{ctypes.windll.kernel32.GetOEMCP()}"
REPLACE_TRIES = 20  # a virus scanner, an indexer or a reader may have the file open for a moment
APART: dict[str, Any] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}

_CREATE_SUSPENDED = 4
_MOST_COPIED_BYTES = 200_000_000
_ACCESS_DENIED, _SHARING_VIOLATION, _NO_SUCH_PROCESS = 5, 32, 87
_NOT_ON_DISK = 0x400000 | 0x40000 | stat.FILE_ATTRIBUTE_OFFLINE  # recalled on reading, and on opening
_PASSED_ON = (
    "SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATH PATHEXT OS TEMP TMP USERNAME USERPROFILE HOMEDRIVE HOMEPATH APPDATA "
    "LOCALAPPDATA PROGRAMDATA PROGRAMFILES PROGRAMFILES(X86) PSMODULEPATH PROCESSOR_ARCHITECTURE NUMBER_OF_PROCESSORS"
)
_jobs: list[object] = []  # those that this process has put itself in


class ProcessTree(subprocess.Popen[bytes]):
    """It is in a job, which ends with this process, so every tree is `bound`."""

    def __init__(self, command: Sequence[str], bound: bool = False, **options: Any) -> None:
        import psutil
        import win32job

        if isinstance(command, str):
            options["cwd"] = _on_a_drive(options["cwd"])
        self._job = _job(win32job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE)
        # Suspended, or it could start a child before it is in the job.
        super().__init__(command, creationflags=APART["creationflags"] | _CREATE_SUSPENDED, **options)
        try:
            win32job.AssignProcessToJobObject(self._job, self._handle)  # type: ignore[attr-defined]
            psutil.Process(self.pid).resume()
        except BaseException:
            self.kill()
            raise

    def end(self) -> None:
        import win32job

        win32job.TerminateJobObject(self._job, 1)
        self.wait()


def _job(flags: int, most_bytes: int = 0) -> Any:
    import win32job

    job: Any = win32job.CreateJobObject(None, "")  # type: ignore[func-returns-value]
    limits = win32job.QueryInformationJobObject(job, win32job.JobObjectExtendedLimitInformation)
    limits["BasicLimitInformation"]["LimitFlags"], limits["JobMemoryLimit"] = flags, most_bytes
    win32job.SetInformationJobObject(job, win32job.JobObjectExtendedLimitInformation, limits)
    return job


def _on_a_drive(folder: Path) -> Path:
    """The folder by a drive's letter. In a network folder that has none, cmd.exe would work in Windows's own."""
    if not folder.drive.startswith("\\"):
        return folder
    import pywintypes
    import win32wnet

    for letter in string.ascii_uppercase:
        with suppress(pywintypes.error, ValueError):
            return Path(f"{letter}:\\", folder.relative_to(win32wnet.WNetGetConnection(f"{letter}:")))
    raise ToolError("cmd.exe cannot work in a network folder. The user can map it to a drive letter first.")


def has_ended(pid: int) -> bool:
    import pywintypes
    import win32api
    import win32event

    try:
        process = win32api.OpenProcess(win32event.SYNCHRONIZE, False, pid)
    except pywintypes.error as error:
        return error.winerror == _NO_SUCH_PROCESS
    return win32event.WaitForSingleObject(process, 0) == win32event.WAIT_OBJECT_0


def cap_memory(most_bytes: int) -> None:
    import win32api
    import win32job

    _jobs.append(job := _job(win32job.JOB_OBJECT_LIMIT_JOB_MEMORY, most_bytes))
    win32job.AssignProcessToJobObject(job, win32api.GetCurrentProcess())


def allow_many_connections() -> None:
    """There is no limit to raise."""


def in_a_shell(command: str) -> Sequence[str]:
    """One string, since a list is quoted by rules that cmd.exe does not follow."""
    if "\n" in command.strip():
        raise ToolError("cmd.exe would run only the first line. Join the commands with &&, or write a .bat file.")
    return f'"{os.environ["SYSTEMROOT"]}\\System32\\cmd.exe" /d /s /c "{command.strip()}"'


def shell_variables(portable: dict[str, str]) -> dict[str, str]:
    variables = {name: value for name, value in portable.items() if name not in ("HOME", "LANG", "PATH")}
    variables |= {name: os.environ[name] for name in _PASSED_ON.split() if name in os.environ}
    path = f"{os.environ.get('PATH', '')};{os.path.dirname(sys.executable)}"
    # Without the last, a git.bat in the workspace would run in place of git.
    return variables | {"PATH": path, "PYTHONUTF8": "1", "NoDefaultCurrentDirectoryInExePath": "1"}


def to_type(program: str) -> str:
    return f'& "{program}"' if " " in program else program  # for PowerShell


def real_path(path: str | Path) -> str:
    return os.path.realpath(path)


def is_unsafe_name(path: str, root: Path) -> bool:
    return is_no_plain_file(path, str(root))


def is_link(entry: os.DirEntry[str]) -> bool:
    """A junction counts, though Python calls it a plain folder."""
    return entry.is_symlink() or entry.stat(follow_symlinks=False).st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT


def stand_in_for(file: Path, other: Path) -> Path:
    """A copy, since few accounts may make a link. A large file is read in place, as is a database with a journal."""
    is_large = file.stat().st_size > _MOST_COPIED_BYTES and "[" not in str(file)
    return file if is_large or os.path.exists(f"{file}-wal") else Path(shutil.copyfile(file, other))


def is_in_the_cloud(path: str | Path) -> bool:
    with suppress(OSError):
        return bool(os.lstat(path).st_file_attributes & _NOT_ON_DISK)
    return False


def changed_ns(found: os.stat_result) -> int:
    return max(found.st_ctime_ns, found.st_mtime_ns)  # the first is when it was made


def keep_to_user(path: str | Path) -> None:
    import pywintypes
    import win32api
    import win32security

    token = win32security.OpenProcessToken(win32api.GetCurrentProcess(), win32security.TOKEN_QUERY)
    user = win32security.ConvertSidToStringSid(win32security.GetTokenInformation(token, win32security.TokenUser)[0])
    rules = win32security.ConvertStringSecurityDescriptorToSecurityDescriptor(f"D:P(A;;FA;;;{user})(A;;FA;;;SY)", 1)
    with suppress(pywintypes.error):  # FAT has no such rules
        win32security.SetFileSecurity(str(path), win32security.DACL_SECURITY_INFORMATION, rules)


def copy_access(old: str | Path, new: str | Path) -> None:
    import pywintypes
    import win32security

    with suppress(pywintypes.error):
        rules = win32security.GetFileSecurity(str(old), win32security.DACL_SECURITY_INFORMATION)
        win32security.SetFileSecurity(str(new), win32security.DACL_SECURITY_INFORMATION, rules)


def is_held_open(error: OSError) -> bool:
    return error.winerror in (_ACCESS_DENIED, _SHARING_VIOLATION)


@contextmanager
def lock_on(folder: Path) -> Iterator[Callable[[], bool]]:
    """A folder cannot be locked, so a file that is named after it is."""
    from filelock import FileLock, Timeout

    folder.stat()  # one that is missing is an error on every system
    name = hashlib.sha256(os.fsencode(os.path.normcase(os.path.realpath(folder)))).hexdigest()[:16]
    lock = FileLock(Path(tempfile.gettempdir(), f"longrein-{name}.lock"))

    def take() -> bool:
        with suppress(Timeout):
            lock.acquire(blocking=False)
        return lock.is_locked

    try:
        yield take
    finally:
        lock.release()


def is_input_silent(seconds: float) -> bool:
    return False


def discard_typing() -> None:
    while msvcrt.kbhit():
        msvcrt.getwch()


def typing_held() -> AbstractContextManager[None]:
    return nullcontext()  # the console shows nothing that is typed until it is read


def prepare_output() -> None:
    """A pipe or a file would get the ANSI code page, which lacks most text, and a CSV's line ends twice over."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            encoding = None if os.environ.get("PYTHONIOENCODING") else "utf-8"
            stream.reconfigure(encoding=encoding, errors="replace", newline="\n")
