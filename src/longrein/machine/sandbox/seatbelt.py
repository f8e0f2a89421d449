"""macOS's sandbox, with bubblewrap's bounds. It can only deny: what is hidden is refused, and does not look empty."""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from longrein.core.abort import Abort
from longrein.core.protocols import Witness
from longrein.machine import disk
from longrein.machine.sandbox import programs, trial
from longrein.machine.sandbox.bubblewrap import FILE_BYTES
from longrein.machine.sandbox.covers import Sight, covers_for
from longrein.machine.sandbox.overlay import Overlay
from longrein.machine.sandbox.process import Outcome, run_process
from longrein.machine.system import system

PROGRAM = "/usr/bin/sandbox-exec"

# Never all of /System, since /System/Volumes/Data is a second way to every file.
_SYSTEM = (
    *("/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot/Cryptexes", "/Library/Apple", "/Library/Fonts"),
    *("/Library/Developer/CommandLineTools", "/Applications/Xcode.app", "/Applications/LibreOffice.app"),
    *("/opt/homebrew/Cellar", "/opt/homebrew/opt", "/opt/homebrew/share", "/private/etc/ssl"),
    *("/private/var/db/dyld", "/private/var/db/timezone", "/private/var/select"),
)
# All else is denied: the network, other programs' services, and the arguments and environment of other processes.
_BASE = """
(version 1)
(deny default)
(allow process-exec process-fork file-map-executable ipc-posix-sem)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name-prefix "kern.max") (sysctl-name "kern.argmax" "kern.hostname" "kern.version" "kern.usrstack64"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write* (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
(allow file-read-metadata (vnode-type DIRECTORY) (vnode-type SYMLINK))
"""
_SHOWN, _OPEN = "allow file-read*", "allow file-read* file-write*"
_HIDDEN, _UNCHANGEABLE = "deny file-read* file-write*", "deny file-write*"
_NO_LINKS = "(deny file-write-create (vnode-type SYMLINK))"


def problem() -> str | None:
    try:
        return _tried(PROGRAM)
    except subprocess.TimeoutExpired:  # which proves nothing, so it is tried again
        return "Seatbelt did not finish its test in time"


@cache
def _tried(program: str) -> str | None:
    cause = trial.failure(lambda command, sight, abort: run_confined(command, sight, Path(), abort, None, None))
    return cause and f"Seatbelt failed its test ({cause})"


def is_watched() -> bool:
    return False


def run_confined(
    command: Sequence[str], sight: Sight, cache: Path, abort: Abort, witness: Witness | None, overlay: Overlay | None
) -> Outcome:
    workspace, room = sight.workspace, disk.room_in(sight.workspace)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        scratch = system.real_path(temporary)
        limits = f'ulimit -c 0 -f {int(min(FILE_BYTES, max(0, room))) // 1024} && exec "$@"'
        wrapped = [PROGRAM, *_options(sight, scratch), "/bin/bash", "-c", limits, "bash", *command]
        environment = programs.environment(workspace) | {"HOME": scratch, "TMPDIR": scratch, "LANG": "en_US.UTF-8"}
        is_full = disk.FullDisk(lambda: disk.room_in(workspace) < min(0, room))
        return run_process(wrapped, workspace.root, environment, abort, is_full=is_full)


def _options(sight: Sight, scratch: str) -> list[str]:
    """The profile, and each path as a parameter, so that no name can be read as a rule."""
    # The last rule that matches holds, so those for deeper paths come later.
    rules = sorted(_rules(sight, scratch), key=lambda rule: rule[2].count("/"))
    lines = [f'({rule} ({reach} (param "P{number}")))' for number, (rule, reach, _) in enumerate(rules)]
    lines += [_NO_LINKS] if sight.workspace.boundary.is_guest else []
    return ["-p", _BASE + "\n".join(lines), *(f"-DP{number}={path}" for number, (_, _, path) in enumerate(rules))]


def _rules(sight: Sight, scratch: str) -> Iterator[tuple[str, str, str]]:
    """What is allowed or denied, whether of a path alone or of all within it, and the path."""
    workspace, covers = sight.workspace, covers_for(sight)
    root, shown = str(workspace.root), [*programs.readable(workspace), *_SYSTEM]
    # Git's history may hold what is hidden now, and nothing can be put in its place.
    histories = [str(each.folder) for each in covers.repositories]
    hidden = [*map(str, programs.closed(workspace, shown)), *covers.files, *covers.folders, *covers.frozen, *histories]
    for rule, paths in (
        (_SHOWN, filter(os.path.exists, shown)),
        (_OPEN, [root, scratch, *(each for each in covers.pinned if os.path.dirname(each) in covers.frozen)]),
        (_UNCHANGEABLE, covers.read_only),
        (_HIDDEN, hidden),
    ):
        yield from ((rule, "subpath", system.real_path(path)) for path in paths)
    yield "allow file-read-metadata", "subpath", root
    # Rules go by path, so a folder that was renamed would take what is hidden out from under its rule.
    kept = [path for path in (*hidden, *covers.read_only) if path.startswith(f"{root}/")]
    above = {str(folder) for path in kept for folder in Path(path).parents if folder.is_relative_to(root)}
    yield from (("deny file-write-unlink", "literal", folder) for folder in sorted({root, *above}))
