"""Tells a witness which paths a command changes, and when it has finished with each."""

import ctypes
import fcntl
import math
import os
import re
import select
import signal
import struct
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

from longrein.core.abort import Abort
from longrein.core.errors import ToolError
from longrein.core.protocols import Witness
from longrein.machine.sandbox import seccomp
from longrein.machine.sandbox.process import Launch, Process

T = TypeVar("T")

_POLL_SECONDS = 0.02
_LONGEST_CALL_SECONDS = 1
_CURRENT_FOLDER = -100
_IN_ROOT = 0x10  # has openat2 take its folder for the root


class Begun(NamedTuple):
    """The call that last named a path."""

    thread: int
    notice: int
    at: float


def watched(start: Callable[[Abort, Launch], T], witness: Witness, abort: Abort) -> T:
    """Runs `start`, and watches the process that it launches. Raises `OSError`."""
    listening, launched, outcome = Future[int](), Future[Process](), Future[T]()
    own_abort, (done, ending) = abort.within(math.inf), os.pipe()

    def filtered(create: Callable[[], Process]) -> None:
        # The filter stays on this thread, so it does nothing else: a finaliser that the garbage collector ran here
        # could wait for the witness while it holds a lock that the witness needs.
        try:
            listening.set_result(seccomp.listen())
            launched.set_result(create())
        except BaseException as error:
            launched.set_exception(error)
        else:
            outcome.exception()  # waits, since the sandbox dies with the thread that started it

    def launch(create: Callable[[], Process]) -> Process:
        threading.Thread(target=filtered, args=[create], daemon=True).start()
        return launched.result()

    def supervise() -> None:
        try:
            outcome.set_result(start(own_abort, launch))
        except BaseException as error:
            (outcome if listening.done() else listening).set_exception(error)
        finally:
            os.close(ending)

    threading.Thread(target=supervise, daemon=True).start()
    with ExitStack() as cleanup:
        cleanup.callback(os.close, done)
        listener = listening.result()
        cleanup.callback(outcome.exception)  # which waits for the command's end
        cleanup.callback(os.close, listener)
        cleanup.callback(own_abort.allow, 0)  # if the witness fails, the command is stopped
        _Watch(listener, witness).serve_until(done)
    return outcome.result()


def sees_a_write(start: Callable[[Abort, Launch], object], path: Path) -> bool:
    """Whether watching works on this machine, tried on a command that writes to the path."""
    noted, patience = _Noted(), Abort().within(20)
    with suppress(OSError):
        watched(start, noted, patience)
    patience.check()
    return path in noted.paths


class _Noted:
    def __init__(self) -> None:
        self.paths: list[Path] = []

    def changing(self, path: Path, *, source: Path | None = None, writes: bool = False) -> Sequence[Path]:
        self.paths.append(path)
        return ()

    def changed(self, path: Path, data: bytes | None = None) -> None:
        pass

    def left_alone(self, path: Path) -> None:
        pass

    def lose_track(self) -> None:
        pass


class _Watch:
    def __init__(self, listener: int, witness: Witness) -> None:
        self._listener, self._witness = listener, witness
        self._begun: dict[Path, Begun] = {}
        self._latest: dict[int, int] = {}  # each thread's notice

    def serve_until(self, done: int) -> None:
        poll, looked_at = select.poll(), time.monotonic()
        for descriptor in (self._listener, done):
            poll.register(descriptor, select.POLLIN)
        while done not in (ready := dict(poll.poll(_POLL_SECONDS * 1000))):
            if ready.get(self._listener, 0) & select.POLLIN and (notice := seccomp.receive(self._listener)):
                seccomp.answer(self._listener, notice, self._allows(notice))
            if time.monotonic() - looked_at > _POLL_SECONDS:
                self._report_finished()
                looked_at = time.monotonic()

    def _allows(self, notice: seccomp.Notice) -> bool:
        try:
            if not os.path.exists(f"/proc/self/task/{notice.thread}"):  # that would be Longrein's own call
                self._note(notice)
        except ToolError:
            return False
        return True

    def _note(self, notice: seccomp.Notice) -> None:
        self._latest[notice.thread] = notice.id
        if (call := notice.call) is None:
            return self._witness.lose_track()
        try:
            flags, resolving = _how_opened(notice, call.how) if call.how else (seccomp.WRITING, 0)
            if not flags & seccomp.WRITING:
                return None
            target = _path(
                notice, call.target, follow=call.effect in ("write", "change"), is_rooted=bool(resolving & _IN_ROOT)
            )
            source = _path(notice, call.source, follow=False) if call.source else None
        except PermissionError:  # the program has made itself unreadable
            return self._witness.lose_track()
        except OSError:  # the call will fail in the same way
            return None
        begun = Begun(notice.thread, notice.id, time.monotonic())
        for path in self._witness.changing(target, source=source, writes=call.effect in ("write", "link")):
            self._begun[path] = begun
        return None

    def _report_finished(self) -> None:
        returned = {begun for begun in set(self._begun.values()) if self._has_returned(begun)}
        for path in [path for path, begun in self._begun.items() if begun in returned]:
            if not _may_be_open_for_writing(path):
                del self._begun[path]
                self._witness.changed(path)

    def _has_returned(self, begun: Begun) -> bool:
        """Whether the thread has since made another call, gone to sleep or ended, or has had ample time."""
        if self._latest[begun.thread] != begun.notice:
            return True
        try:
            state = Path(f"/proc/{begun.thread}/stat").read_bytes().rpartition(b") ")[2][:1]
        except OSError:
            return True
        return state not in b"RD" or (state == b"R" and time.monotonic() - begun.at > _LONGEST_CALL_SECONDS)


def _path(notice: seccomp.Notice, place: seccomp.Place, follow: bool, is_rooted: bool = False) -> Path:
    """A call's path as the kernel resolves it, from where the thread stands. The sandbox has the same paths."""
    own = f"/proc/{notice.thread}"
    folder = _CURRENT_FOLDER if place.folder is None else ctypes.c_int(notice.arguments[place.folder]).value
    start = f"{own}/cwd" if folder == _CURRENT_FOLDER else f"{own}/fd/{folder}"
    if place.path is None or not (written := _text_at(notice, place.path)):
        return Path(os.readlink(start))
    if reopened := re.match(r"/(?:proc/self|dev)(/fd/.*)", written, re.DOTALL):  # which here would mean Longrein's
        written = own + reopened[1]
    else:
        written = f"{own}/root{written}" if written.startswith("/") and not is_rooted else f"{start}/{written}"
    if follow:
        with suppress(FileNotFoundError):
            return _real(written)
    parent, _, name = written.rstrip("/").rpartition("/")
    path = _real(parent) / name
    return Path(os.path.realpath(path) if follow else os.path.normpath(path))


def _real(path: str) -> Path:
    descriptor = os.open(path, os.O_PATH)
    try:
        return Path(os.readlink(f"/proc/self/fd/{descriptor}"))
    finally:
        os.close(descriptor)


def _how_opened(notice: seccomp.Notice, argument: int) -> tuple[int, int]:
    """The flags of an openat2, and its rules for resolving the path."""
    how = _memory_at(notice, argument).ljust(24, b"\0")
    flags, _, resolving = struct.unpack_from("=3Q", how)
    return flags, resolving


def _text_at(notice: seccomp.Notice, argument: int) -> str:
    return os.fsdecode(_memory_at(notice, argument).partition(b"\0")[0])


def _memory_at(notice: seccomp.Notice, argument: int) -> bytes:
    descriptor = os.open(f"/proc/{notice.thread}/mem", os.O_RDONLY)
    try:
        return os.pread(descriptor, 4096, notice.arguments[argument] % 2**63)
    finally:
        os.close(descriptor)


def _may_be_open_for_writing(path: Path) -> bool:
    """Whether a process may have the file open for writing, in which case Linux grants no read lease on it."""
    if path.is_symlink() or not path.is_file():
        return False
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        return True
    try:
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)  # a writer's arrival is signalled, and SIGIO would kill
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except OSError:
        return True
    finally:
        os.close(descriptor)
    return False
