"""The process that works while the local model is idle: it reads the fixed prompts ahead, and gets a faster engine.

It gives way to every request, and ends when its work is done or called off.
"""

import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
from msgspec import Struct
from msgspec.structs import replace

from longrein.core.abort import Abort, Aborted, Background, StillRunningError
from longrein.machine.turns import is_taken, turn_at
from longrein.models.endpoint import Options
from longrein.models.local import shared
from longrein.models.local.access import Access
from longrein.models.local.engines import found_engine
from longrein.models.local.plan import Plan, is_called_off, planned
from longrein.models.local.prefixes import unheard
from longrein.models.local.record import ServerFolder

QUIET_SECONDS = 10  # a run's next request comes sooner than this, as a rule
_LOOK_SECONDS = 0.2


class Chores(Struct, frozen=True):
    folder: ServerFolder

    def run(self) -> None:
        """Works until the plan that it has finished is still the latest."""
        done = None
        while (plan := planned(self.folder)) and plan != done:
            download = Background(plan.tuning.download if plan.tuning else bool)
            self._read_ahead(plan)
            while True:
                with suppress(StillRunningError):
                    download.result(timeout=_LOOK_SECONDS)
                    break
                self._check()
            if plan.tuning and plan.launch:  # with no launch, the first request is yet to come
                self._wait_for_quiet()
                plan.tuning.build(self._give_way)
                self._read_ahead(plan)  # each engine has its own files
            done = plan

    def _read_ahead(self, plan: Plan) -> None:
        if not (launch := plan.launch):
            return
        options, abort = Options(window=launch.window, thinking=plan.thinking, sees=False), Abort()
        access, unread = Access(self.folder, "local", options, 0), list(plan.prompts)
        while unread:
            self._wait_for_quiet()
            with access.turn(unheard, abort):
                running = shared.current(self.folder)
                if not running or replace(running.launch, engine=launch.engine) != launch:
                    return  # the user has stopped it, or gone on to another model
                engine = plan.tuning and found_engine(Path(plan.tuning.models))
                access.idle_seconds = running.idle_seconds
                slot = access.slot(replace(launch, engine=engine or running.launch.engine), unheard, abort)
                if not slot.has(request := unread[0].for_model(slot.server), abort):
                    slot.read_ahead(request, self._is_wanted, abort)
                if not self._is_wanted():
                    del unread[0]

    def _give_way(self, pid: int) -> None:
        """Suspends a build for as long as the model is in use. A low priority is not enough to keep out of its way."""
        self._check()
        if self._is_wanted() or is_taken(self.folder.root):
            suspended = _suspended(pid)
            try:
                self._wait_for_quiet()
            finally:
                for process in suspended:
                    with suppress(psutil.Error):
                        process.resume()

    def _wait_for_quiet(self) -> None:
        while self._is_wanted() or is_taken(self.folder.root):
            self._check()
            time.sleep(_LOOK_SECONDS)

    def _is_wanted(self) -> bool:
        with suppress(FileNotFoundError):
            return is_called_off(self.folder) or abs(time.time() - self.folder.wanted.stat().st_mtime) < QUIET_SECONDS
        return False

    def _check(self) -> None:
        if is_called_off(self.folder):
            raise Aborted(cancelled=True)


def _suspended(pid: int) -> list[psutil.Process]:
    """Suspends a process and all below it, each before its children are listed, so that none starts another."""
    with suppress(psutil.Error):
        (process := psutil.Process(pid)).suspend()
        return [process, *(each for child in process.children() for each in _suspended(child.pid))]
    return []


def main() -> None:
    folder = ServerFolder(Path(sys.argv[1]))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(Aborted), turn_at(folder.chores, Abort().within(1)):
        Chores(folder).run()


if __name__ == "__main__":
    main()
