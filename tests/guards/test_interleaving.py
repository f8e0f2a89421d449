"""Two sessions, an outside writer, cancels, kills and undos, in seeded orders on one workspace.

Every write adds a line that no other does, so each line can be followed. INTERLEAVINGS sets the number of seeds.
"""

import os
import random
import signal
import time
from contextlib import suppress
from itertools import count

import pytest

from longrein import Agent, UndoError
from longrein.core.events import FilesChanged, SnapshotTaken, ToolStarted
from longrein.core.run import Run
from longrein.machine import atomic
from longrein.testing import ScriptedModel, call

FILES = ("a.txt", "b.txt", "c.txt")
pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork")


class World:
    def __init__(self, folder, seed):
        self.folder, self.random, self._numbers = folder, random.Random(seed), count()
        self.standing = set()  # the lines that must be in the workspace
        self.lines_of = {}  # by run
        self.was_forced = False
        for name in FILES:
            (folder / name).write_text("top\n")

    def new_line(self, writer):
        return f"{writer}-{next(self._numbers)};"

    def text(self, ending="*"):
        return "".join(file.read_text() for file in self.folder.glob(f"*.{ending}") if file.is_file())

    def write_from_outside(self):
        """As editors do: in place, or by a new file that takes the old one's name."""
        line, name = self.new_line("outside"), self.random.choice([*FILES, "notes.txt"])
        file = self.folder / name
        text = (file.read_text() if file.exists() else "") + f"{line}\n"
        if self.random.random() < 0.5:
            file.write_text(text)
        else:
            file.with_suffix(".swap").write_text(text)
            file.with_suffix(".swap").replace(file)
        self.standing.add(line)

    def change(self, session, with_pause=False):
        """A call that adds a line, and the line."""
        line, name = self.new_line(session), self.random.choice(FILES)
        command = self.random.choice(
            [f"echo '{line}' >> {name}", f"sed -i '1a {line}' {name}", f"echo '{line}' > {line[:-1]}.txt"]
        )
        if with_pause:
            pause = "mkdir paused; until [ -d go ]; do sleep 0.005; done"
            # Undo cannot tell a save that follows the command's own to the same file within a moment.
            command = self.random.choice([f"{pause}; {command}", f"{command}; sleep 0.1; {pause}"])
            return call("shell_run", command=command), line
        edit = call("files_edit", path=name, old="top\n", new=f"top\n{line}\n")
        write = call("files_write", path=f"{line[:-1]}.txt", content=line)
        return self.random.choice([edit, edit, write, call("shell_run", command=command)]), line

    def agent(self, *steps):
        return Agent(ScriptedModel(*steps, "Done."), tools=["files_edit", "files_write", "shell_run"], allow=["*"])

    def note(self, run_id, line, must_have_landed):
        assert line in self.text() or not must_have_landed
        self.lines_of[run_id] = line
        if line in self.text("txt"):  # not in the scratch file of a write that was killed
            self.standing.add(line)

    def run(self, session):
        step, line = self.change(session)
        with self.agent(step) as agent:
            result = agent.run("Go", session=session)
        self.note(result.run_id, line, must_have_landed=result.tool_calls[0].ok)

    def run_beside_others(self, session):
        step, line = self.change(session, with_pause=True)
        with self.agent(step) as agent:
            stream = agent.stream("Go", session=session)
            while not (self.folder / "paused").exists():
                time.sleep(0.005)
            for _ in range(self.random.randint(1, 2)):
                self.random.choice([self.write_from_outside, lambda: self.run({"one": "two", "two": "one"}[session])])()
            is_cancelled = self.random.random() < 0.3
            stream.cancel() if is_cancelled else (self.folder / "go").mkdir()
            self.note(stream.result.run_id, line, must_have_landed=not is_cancelled)
        for folder in ("paused", "go"):
            with suppress(FileNotFoundError):
                (self.folder / folder).rmdir()

    def cancel(self, session):
        step, line = self.change(session)
        with self.agent(step) as agent:
            stream = agent.stream("Go", session=session)
            time.sleep(self.random.random() * 0.02)
            stream.cancel()
            self.note(stream.result.run_id, line, must_have_landed=False)

    def kill(self, session):
        """A process dies before its change, halfway through, or before it has recorded it."""
        step, line = self.change(session)
        last = self.random.choice([SnapshotTaken, ToolStarted, "swap", FilesChanged])
        if (child := os.fork()) == 0:
            try:
                die_at(last)
                self.agent(step).run("Go", session=session)
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        if self.random.random() < 0.5:
            self.write_from_outside()
        with self.agent() as agent:
            run_id = agent.events(session)[-1].run_id
            agent.resume(run_id)
        self.note(run_id, line, must_have_landed=False)

    def undo(self, session):
        if not self.lines_of:
            return
        run_id = self.random.choice(list(self.lines_of))
        before = self.text()
        with self.agent() as agent:
            try:
                done = agent.undo(run_id)
            except UndoError:
                assert self.text() == before
                if self.random.random() < 0.7:
                    return
                done, self.was_forced = agent.undo(run_id, force=True), True
        assert done.lost == ()
        line = self.lines_of.pop(run_id)
        self.standing.discard(line)
        assert self.was_forced or line not in self.text("txt")

    def check(self):
        """Only --force may move another's line, and then into a file beside its own."""
        everything, in_place = self.text(), self.text("txt")
        for line in self.standing:
            assert line in (everything if self.was_forced else in_place)


def die_at(last):
    def die():
        os.kill(os.getpid(), signal.SIGKILL)

    def record(run, *events, record=Run.record):
        if last is FilesChanged and isinstance(events[0], last):
            die()
        record(run, *events)
        if type(events[0]) is last:
            die()

    Run.record = record
    if last == "swap":
        atomic.os.replace = lambda *paths: die()


@pytest.mark.parametrize("seed", range(int(os.environ.get("INTERLEAVINGS", "12"))))
def test_no_line_is_lost_and_no_other_writers_is_undone(sandbox, workspace, seed):
    world = World(workspace, seed)
    steps = [world.run, world.run_beside_others, world.cancel, world.kill, lambda _: world.write_from_outside()]
    for step in [*world.random.choices([*steps, world.undo], k=4), world.undo, world.undo]:
        step(world.random.choice(["one", "two"]))
        world.check()
