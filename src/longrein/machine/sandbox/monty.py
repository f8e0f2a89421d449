"""Python where there is no bubblewrap. Monty interprets a subset of it, and reaches only what its host hands over."""

import os
import re
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any

import pydantic_monty as monty

from longrein.core.abort import Abort
from longrein.core.errors import ToolError
from longrein.core.protocols import Witness
from longrein.machine import disk
from longrein.machine.encoding import decode
from longrein.machine.sandbox.process import Outcome
from longrein.machine.workspace import Workspace

MEMORY_BYTES = 512 * 1024**2
FILE_BYTES = 100_000_000
ROOT = PurePosixPath("/workspace")


def run_in_monty(
    code: str,
    workspace: Workspace,
    sees_private: bool,
    abort: Abort,
    witness: Witness | None,
    text_of: Callable[[Path], str],
) -> Outcome:
    """Runs the code. `text_of` is what `documents[path]` gives for a file."""
    outcome, ended = Outcome(), threading.Event()
    limits: monty.ResourceLimits = {"max_memory": MEMORY_BYTES, "max_suspensions": 10**7}
    limits["max_feed_duration_secs"] = max(0.0, abort.seconds_left) + 1  # in case Longrein is killed first

    def printed(stream: str, text: str) -> None:
        output = outcome.stdout if stream == "stdout" else outcome.stderr
        output.add(text.encode(errors="replace"))

    def stop_when_due(worker: int) -> None:
        outcome.watch(ended.wait, abort)
        if not ended.is_set():
            ended.set()
            with suppress(OSError):
                os.kill(worker, getattr(signal, "SIGKILL", signal.SIGTERM))

    files = _Files(workspace, sees_private, ended, witness)
    with (
        monty.Monty(max_processes=1) as pool,
        pool.checkout(limits=limits, os_policy={"sleep": "call_host"}) as session,
    ):
        threading.Thread(target=stop_when_due, args=(session.worker_pid,), daemon=True).start()
        try:
            # Monty has no classes with square brackets, so they become a call.
            calling = re.sub(r"(?<![\w.])documents\[((?:[^][]|\[[^][]*\])+)\]", r"_text_of(str(\1))", code)
            calling = code if re.search(r"(?<![\w.])documents\s*=[^=]", code) else calling
            lookup = {"_text_of": lambda path: text_of(files.real(PurePosixPath(path)))}
            value = session.feed_run(calling, external_lookup=lookup, print_callback=printed, cwd=str(ROOT), os=files)
            last_line = code.strip().rpartition("\n")[2]
            if value is not None and ".write" not in last_line:  # a count of bytes written is no result
                printed("stdout", f"{value!r}\n")
            outcome.exit_code = 0
        except monty.MontyError as error:
            if not ended.is_set():
                printed("stderr", error.display() if isinstance(error, monty.MontyRuntimeError) else str(error))
                outcome.exit_code = 1
        finally:
            ended.set()
    return outcome


class _Files:
    """Answers Monty's file calls under the file tools' rules. Its own mounts could not hide a secret file."""

    def __init__(
        self, workspace: Workspace, sees_private: bool, ended: threading.Event, witness: Witness | None
    ) -> None:
        self._witness, self._room = witness, disk.room_in(workspace)
        self._workspace, self._sees_private, self._ended = workspace, sees_private, ended

    def __call__(self, *, name: str, args: tuple[Any, ...], kwargs: dict[str, Any], **_: Any) -> Any:
        if name.endswith("sleep"):
            self._ended.wait(args[0])
            return None
        if name == "os.environ":
            return {}
        if name == "os.getenv":
            return args[1] if len(args) > 1 else None  # the caller's default
        if not name.startswith(("Path.", "open")):
            return monty.NOT_HANDLED
        path = PurePosixPath(getattr(args[0], "path", args[0]))
        try:
            self._check_change(name.removeprefix("Path."), path, args[1:])
            with self._witnessed(name.removeprefix("Path."), path, args[1:]):
                return self._answer(name.removeprefix("Path."), path, self.real(path), args[1:], kwargs)
        except ToolError as error:
            if name in ("Path.exists", "Path.is_file", "Path.is_dir"):
                return False
            raise PermissionError(str(error)) from None

    def _check_change(self, name: str, path: PurePosixPath, args: tuple[Any, ...]) -> None:
        writes = name.startswith(("write_", "append_"))
        if writes or name == "mkdir" or (name == "open" and args[0][0] != "r"):
            self._room -= len(args[0]) if writes else disk.BLOCK_BYTES
            if self._room < 0:
                raise ToolError(disk.full(self._workspace))
        elif name not in ("rename", "unlink", "rmdir"):
            return
        for each in (path, *map(PurePosixPath, args[:1] if name == "rename" else ())):
            self._workspace.check_changeable(self.real(each))

    @contextmanager
    def _witnessed(self, name: str, path: PurePosixPath, args: tuple[Any, ...]) -> Iterator[None]:
        if not (witness := self._witness):
            yield
            return
        real, paths = self.real(path), list[Path]()
        if name.startswith(("write_", "append_")) or (name == "open" and args[0][0] != "r"):
            paths += witness.changing(real, writes=True)
        elif name == "rename":
            paths += witness.changing(self.real(PurePosixPath(args[0])), source=self.real(path.parent) / path.name)
        elif name in ("unlink", "rmdir"):
            paths += witness.changing(self.real(path.parent) / path.name)
        elif name == "mkdir":
            paths += [
                each for folder in (real, *real.parents) if not folder.exists() for each in witness.changing(folder)
            ]
        yield
        for each in paths:
            witness.changed(each)

    def _answer(self, name: str, path: PurePosixPath, real: Path, args: tuple[Any, ...], options: Any) -> Any:
        match name:
            case "exists" | "is_file" | "is_dir" | "mkdir" | "rmdir":
                return getattr(real, name)(**options)
            case "unlink":
                return (self.real(path.parent) / path.name).unlink()  # a link, and not its target
            case "is_symlink":
                return False
            case "resolve" | "absolute":
                return str(ROOT / real.relative_to(self._workspace.root))
            case "iterdir":
                return [path / entry.name for entry in self._workspace.entries(real)]
            case "stat":
                found = real.stat()
                if real.is_dir():
                    return monty.StatResult.dir_stat(mtime=found.st_mtime)
                return monty.StatResult.file_stat(size=found.st_size, mtime=found.st_mtime)
            case "rename" if real.is_file():  # a folder could carry a hidden file out from under its name
                (self.real(path.parent) / path.name).rename(self.real(PurePosixPath(args[0])))
                return None
            case "open":
                real.open(args[0][0] + "b").close()
                return monty.MontyFileHandle(str(path), args[0])
            case "read_bytes" | "read_text":
                _check_size(real.stat().st_size)
                data = real.read_bytes()
                return data if name == "read_bytes" else decode(data) or data.decode()
            case "write_text" | "write_bytes" | "append_text" | "append_bytes":
                with real.open(name[0] + "b") as file:
                    _check_size(file.tell() + len(args[0]))
                    file.write(args[0].encode() if isinstance(args[0], str) else args[0])
                return len(args[0])
        return monty.NOT_HANDLED

    def real(self, path: PurePosixPath) -> Path:
        real = self._workspace.locate(f"./{path.relative_to(ROOT)}" if path.is_relative_to(ROOT) else str(path))
        if not self._sees_private and self._workspace.is_private(real):
            raise ToolError(f"Cannot access {path}: it is private.")
        if real.exists() and not (real.is_file() or real.is_dir()):
            raise ToolError(f"{path} is not an ordinary file.")
        return real


def _check_size(size: int) -> None:
    if size > FILE_BYTES:
        raise OSError(f"A file here may have {FILE_BYTES // 10**6} MB at most.")
