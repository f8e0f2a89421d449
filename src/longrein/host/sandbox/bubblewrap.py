"""The bubblewrap sandbox: the system's programs to read, the workspace to write, and nothing else."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from longrein.core.abort import Abort
from longrein.host.sandbox.process import Outcome, run_process
from longrein.host.workspace import Workspace

MEMORY_BYTES = 2 * 1024**3
FILE_BYTES = 1024**3
TEMPORARY_BYTES = 256 * 1024**2
PROCESSES = 512

# Never all of / or /etc: the one has the host's sockets, and the other its accounts and keys.
_SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"),
    *("/etc/alternatives", "/etc/ld.so.cache", "/etc/localtime", "/etc/fonts", "/etc/matplotlibrc"),
)
_ISOLATION = ("--unshare-all", "--new-session", "--die-with-parent", "--cap-drop", "ALL")
_LIMITS = (f"--as={MEMORY_BYTES}", f"--fsize={FILE_BYTES}", f"--nproc={PROCESSES}", "--core=0")


def problem() -> str | None:
    """Why there is no sandbox here, and what to do about it."""
    if sys.platform != "linux":
        return "bubblewrap exists only on Linux"
    program = shutil.which("bwrap")
    return _trial(program) if program else "bubblewrap is not installed (apt install bubblewrap)"


def run_confined(command: Sequence[str], workspace: Workspace, sees_private: bool, abort: Abort) -> Outcome:
    program, root = shutil.which("bwrap") or "bwrap", str(workspace.root)
    with tempfile.NamedTemporaryFile() as empty:
        readable = [(path, ["--ro-bind-try", path, path]) for path in (*_SYSTEM, *_interpreter()) if path != root]
        mounts = [*readable, (root, ["--bind", root, root]), *_covers(workspace, sees_private, empty.name)]
        ordered = [part for _, mount in sorted(mounts, key=lambda each: each[0].count("/")) for part in mount]
        sealed = ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", root]
        wrapped = [program, *_ISOLATION, *_scratch(program), *ordered, *sealed, *_limited(command)]
        # bwrap itself gets the clean environment: after --clearenv the old one is still in /proc/1/environ.
        return run_process(wrapped, workspace.root, environment(), abort)


def environment() -> dict[str, str]:
    folders = [os.path.dirname(sys.executable), "/usr/local/bin", "/usr/bin", "/bin"]
    variables = {
        "PATH": os.pathsep.join(folders),
        "HOME": "/tmp",
        "LANG": "C.UTF-8",
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONUNBUFFERED": "1",  # or a program that is stopped takes its output with it
        "OPENBLAS_NUM_THREADS": "2",  # each thread reserves address space, which the memory cap counts
        "MPLBACKEND": "Agg",
    }
    if "TZ" in os.environ:
        variables["TZ"] = os.environ["TZ"]
    return variables


def _limited(command: Sequence[str]) -> list[str]:
    return ["prlimit", *_LIMITS, "--", *command]


def _interpreter() -> list[str]:
    """Python's own files: parts of each prefix and not the whole, which may be a home folder."""
    prefixes = {sys.prefix, sys.base_prefix, str(Path(os.path.realpath(sys.executable)).parent.parent)}
    return sorted(os.path.join(prefix, part) for prefix in prefixes for part in ("bin", "lib", "lib64", "pyvenv.cfg"))


def _scratch(program: str) -> list[str]:
    size = ["--size", str(TEMPORARY_BYTES)] if "--size" in _usage(program) else []
    return ["--proc", "/proc", "--dev", "/dev", *size, "--tmpfs", "/tmp", *size, "--tmpfs", "/dev/shm"]


def _covers(workspace: Workspace, sees_private: bool, empty: str) -> Iterator[tuple[str, list[str]]]:
    """Hidden things look empty, and cannot be changed. A link needs no cover, since its target has one or is absent."""
    hidden = [str(own) for own in workspace.hidden if own.exists() and any(map(own.is_relative_to, _SYSTEM))]
    for entry in workspace.walk():
        if entry.name == ".git" and entry.is_dir(follow_symlinks=False):
            # git may look but not plant a hook. Its settings may hold a token.
            yield entry.path, ["--ro-bind", entry.path, entry.path]
            settings = [Path(entry.path, "config"), *Path(entry.path).glob("modules/**/config")]
            hidden += [str(path) for path in settings if path.is_file() and not path.is_symlink()]
        elif entry.is_symlink():
            if workspace.is_private(Path(entry.path)) and not sees_private and entry.is_file():
                target = Path(entry.path).resolve()
                if target.is_relative_to(workspace.root):
                    hidden.append(str(target))
        elif (
            workspace.hides(entry)
            or not (entry.is_dir() or entry.is_file())  # a socket leads out of the sandbox
            or (not sees_private and workspace.is_private(Path(entry.path)))
        ):
            hidden.append(entry.path)
    covered = set(hidden)
    for path in sorted(covered):
        if not any(str(parent) in covered for parent in Path(path).parents):
            yield path, ["--tmpfs", path, "--remount-ro", path] if os.path.isdir(path) else ["--ro-bind", empty, path]


@cache
def _usage(program: str) -> str:
    return subprocess.run([program, "--help"], capture_output=True, text=True, errors="replace").stdout


@cache
def _trial(program: str) -> str | None:
    system = [part for path in _SYSTEM for part in ("--ro-bind-try", path, path)]
    try:
        command = [program, *_ISOLATION, *_scratch(program), *system, *_limited(["/bin/sh", "-c", ":"])]
        trial = subprocess.run(command, env=environment(), capture_output=True, text=True, errors="replace", timeout=20)
        if trial.returncode == 0:
            return None
        cause = trial.stderr.strip() or "it gave no reason"
    except (OSError, subprocess.TimeoutExpired) as error:
        cause = str(error)
    return f"bubblewrap cannot start ({cause}); allow unprivileged user namespaces"
