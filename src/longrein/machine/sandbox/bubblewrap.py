"""The bubblewrap sandbox: the system's programs to read, the workspace to write, and nothing else."""

import hashlib
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from longrein.core.abort import Abort, Aborted
from longrein.core.errors import ToolError
from longrein.core.protocols import Witness
from longrein.machine import disk
from longrein.machine.atomic import write_atomically
from longrein.machine.own_code import find_program
from longrein.machine.sandbox import history, programs
from longrein.machine.sandbox.covers import Covers, Repository, Sight, covers_for
from longrein.machine.sandbox.overlay import MOST_BYTES, Overlay
from longrein.machine.sandbox.process import Outcome, run_process
from longrein.machine.workspace import Workspace

MEMORY_BYTES = 2 * 1024**3
FILE_BYTES = 1024**3
TEMPORARY_BYTES = 256 * 1024**2
PROCESSES = 512

_ISOLATION = ("--unshare-all", "--new-session", "--die-with-parent", "--cap-drop", "ALL")
_COVERING = Path(__file__).with_name("covering.py")
_STAND_INS = "/run/longrein"
_MOST_OWN_COVERS = 100  # bubblewrap takes longer over each mount than over the one before
_APPARMOR_CURE = (
    "AppArmor blocks it, as on Ubuntu 24.04. Run: sudo apt install apparmor-profiles && "
    "sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && "
    "sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict"
)
# The cap is on memory that can be written, since Node, Go and Java reserve far more addresses than they use.
_LIMITS = (f"--data={MEMORY_BYTES}", f"--nproc={PROCESSES}", "--core=0")


def problem() -> str | None:
    if sys.platform != "linux":
        return "this system has no sandbox that Longrein can use"
    program = find_program("bwrap")
    try:
        return _trial(program) if program else "bubblewrap is not installed (apt install bubblewrap)"
    except subprocess.TimeoutExpired:  # which proves nothing, so it is tried again
        return "bubblewrap did not start in time"


def is_watched() -> bool:
    with suppress(Aborted):  # likewise
        return not problem() and _can_watch(_program())
    return False


def run_confined(
    command: Sequence[str], sight: Sight, cache: Path, abort: Abort, witness: Witness | None, overlay: Overlay | None
) -> Outcome:
    workspace, room = sight.workspace, disk.room_in(sight.workspace)
    with tempfile.TemporaryDirectory() as scratch:
        launcher, mounts = _mounts(sight, Path(scratch), cache, abort, overlay)
        limited = _limited(command, int(min(FILE_BYTES, max(0, room))))
        if workspace.boundary.is_guest:
            launcher, mounts = _without_links(launcher, mounts, Path(scratch))
        wrapped = [*launcher, *_opening(_program()), *mounts, "--chdir", str(workspace.root), *limited]
        is_full: Callable[[], bool] = bool
        if overlay:
            most = min(max(0, room), MOST_BYTES, shutil.disk_usage(overlay.folder).free / 2)
            is_full = disk.FullDisk(lambda: disk.bytes_in(overlay.upper) > most)
        elif workspace.boundary.is_guest:
            is_full = disk.FullDisk(lambda: disk.room_in(workspace) < min(0, room))
        environment = programs.environment(workspace)
        environment["PATH"] = f"{_STAND_INS}:{environment['PATH']}"
        # bwrap itself gets the clean environment: after --clearenv the old one is still in /proc/1/environ.
        start = partial(run_process, wrapped, workspace.root, environment, is_full=is_full)
        if not (witness and is_watched()):
            return start(abort)
        from longrein.machine.sandbox.watch import watched

        return watched(start, witness, abort)


def takes_overlay(workspace: Workspace, overlay: Overlay) -> bool:
    overlay.make_afresh(workspace.root)
    try:
        run_confined(["true"], Sight(workspace, True), overlay.folder, Abort().within(20), None, overlay)
        return overlay.was_mounted
    finally:
        overlay.drop()


def _without_links(launcher: list[str], options: list[str], scratch: Path) -> tuple[list[str], list[str]]:
    """Stops a guest's command from making links: one swapped in as the service opens a path would expose any file."""
    from longrein.machine.sandbox.seccomp import refusing_links

    if not (program := refusing_links()):
        raise ToolError("The service's users cannot run commands on this kind of processor.")
    (scratch / "filter").write_bytes(program)
    opening_it = ["/bin/sh", "-c", 'exec "$@" 9<"$0"', str(scratch / "filter")]
    return [*opening_it, *launcher], [*options, "--seccomp", "9"]


def _mounts(
    sight: Sight, scratch: Path, cache: Path, abort: Abort, overlay: Overlay | None
) -> tuple[list[str], list[str]]:
    """What has to be started in front of bubblewrap, if anything, and bubblewrap's options for all that is seen."""
    workspace, covers, launcher = sight.workspace, covers_for(sight), list[str]()
    readable, empty = programs.readable(workspace), scratch / "empty"
    empty.touch()
    emptied = [*map(str, programs.closed(workspace, readable)), *covers.frozen]
    if overlay or len(covers.files) + len(covers.folders) > _MOST_OWN_COVERS:
        (scratch / "covered").write_bytes(os.fsencode("\0".join([*covers.files, *covers.folders])))
        launcher = [sys.executable, "-I", "-S", str(_COVERING), str(scratch), str(overlay.folder if overlay else "")]
    else:
        emptied += [*covers.files, *covers.folders]
    folders = [path for path in emptied if os.path.isdir(path)]
    mounts = [(path, ["--tmpfs", path] if path in folders else ["--ro-bind", str(empty), path]) for path in emptied]
    mounts += [(path, ["--ro-bind-try", path, path]) for path in (*readable, *covers.read_only)]
    mounts += [(path, ["--bind", path, path]) for path in (str(workspace.root), *covers.pinned)]
    for repository in covers.repositories:
        mounts.append((str(repository.folder), _history(repository, sight, covers, cache, abort)))
    ordered = [part for _, mount in sorted(mounts, key=lambda each: each[0].count("/")) for part in mount]
    # Last, since the workspace or a toolchain may have to be mounted within a folder that is emptied.
    sealed = [part for path in (*folders, "/dev", "/") for part in ("--remount-ro", path)]
    return launcher, [*_names(scratch), *_unzip(scratch, workspace), *ordered, *sealed]


def _program() -> str:
    return find_program("bwrap") or "bwrap"


def _limited(command: Sequence[str], file_bytes: int = FILE_BYTES) -> list[str]:
    return [shutil.which("prlimit", path=os.defpath) or "prlimit", *_LIMITS, f"--fsize={file_bytes}", "--", *command]


def _names(scratch: Path) -> list[str]:
    """Files that give this user and this machine a name, and tell of no other."""
    import pwd

    name, user, group = "user", os.getuid(), os.getgid()
    with suppress(KeyError):
        name = pwd.getpwuid(user).pw_name
    files = {
        "passwd": f"{name}:x:{user}:{group}::/tmp:/bin/sh\n",
        "group": f"{name}:x:{group}:\n",
        "hosts": f"127.0.0.1 localhost {os.uname().nodename}\n::1 localhost\n",
        "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
    }
    for file, text in files.items():
        (scratch / file).write_text(text)
    return [part for file in files for part in ("--ro-bind", str(scratch / file), f"/etc/{file}")]


def _unzip(scratch: Path, workspace: Workspace) -> list[str]:
    if not (unzip := shutil.which("unzip", path=programs.environment(workspace)["PATH"])):
        return []
    command = shlex.join([sys.executable, "-P", "-m", f"{__package__}.zip_names", unzip])
    (scratch / "unzip").write_bytes(os.fsencode(f'#!/bin/sh\nexec {command} "$@"\n'))
    (scratch / "unzip").chmod(0o755)
    return ["--ro-bind", str(scratch / "unzip"), f"{_STAND_INS}/unzip"]


def _history(repository: Repository, sight: Sight, covers: Covers, cache: Path, abort: Abort) -> list[str]:
    """The mounts that show a repository's history. If git cannot say what it holds, none of that is shown."""
    viewer, objects = (str(repository.own), sight.hides_private, sight.workspace.boundary.user), repository.objects
    view = cache / hashlib.sha256(ascii(viewer).encode()).hexdigest()[:16]
    mounts = [*_system(), *history.mounts_of(repository, objects), "--bind", str(view), str(view)]
    # Git makes a pack among its own objects first, so it gets a folder for that, and borrows the repository's.
    mounts += ["--setenv", "GIT_OBJECT_DIRECTORY", str(view / "bench")]

    def git(arguments: list[str], given: bytes) -> bytes:
        command = [*_opening(_program()), *mounts, "git", f"--git-dir={repository.own}", *arguments]
        seconds = min(abort.seconds_left, 10**6)
        return subprocess.run(
            command, input=given, env=programs.environment(), capture_output=True, check=True, timeout=seconds
        ).stdout

    has_covers = any(path.startswith(f"{repository.top}/") for path in (*covers.files, *covers.folders))
    has_covers |= repository.is_worktree  # the other checkouts' files are out of bounds, staged or not
    try:
        view.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(view / "bench/info/alternates", os.fsencode(objects))
        return history.mounts_of(repository, history.visible_objects(repository, sight, has_covers, view, git, abort))
    except (OSError, subprocess.SubprocessError):
        return history.mounts_of(repository, None)


def _system() -> list[str]:
    return [part for path in programs.SYSTEM for part in ("--ro-bind-try", path, path)]


def _opening(program: str) -> list[str]:
    size = ["--size", str(TEMPORARY_BYTES)] if "--size" in _usage(program) else []
    return [
        program,
        *_ISOLATION,
        "--proc",
        "/proc",
        "--dev",
        "/dev",
        *size,
        "--tmpfs",
        "/tmp",
        *size,
        "--tmpfs",
        "/dev/shm",
    ]


@cache
def _usage(program: str) -> str:
    return subprocess.run([program, "--help"], capture_output=True, text=True, errors="replace").stdout


@cache
def _trial(program: str) -> str | None:
    try:
        command = [*_opening(program), *_system(), *_limited(["/bin/sh", "-c", ":"])]
        trial = subprocess.run(
            command, env=programs.environment(), capture_output=True, text=True, errors="replace", timeout=20
        )
        if trial.returncode == 0:
            return None
        cause = trial.stderr.strip() or "it gave no reason"
    except OSError as error:
        cause = str(error)
    is_apparmor = "RTM_NEWADDR" in cause or "setting up uid map: Permission denied" in cause
    return (
        f"bubblewrap cannot start ({cause}); {_APPARMOR_CURE if is_apparmor else 'allow unprivileged user namespaces'}"
    )


@cache
def _can_watch(program: str) -> bool:
    from longrein.machine.sandbox.watch import sees_a_write

    command = [*_opening(program), *_system(), "/bin/sh", "-c", ": >/tmp/trial"]
    return sees_a_write(partial(run_process, command, Path("/"), programs.environment()), Path("/tmp/trial"))
