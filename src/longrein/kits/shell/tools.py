"""Running shell commands and Python in the workspace."""

import os
import re
import sys
from collections.abc import Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from longrein.core.abort import Abort
from longrein.core.errors import ToolError
from longrein.core.messages import Json
from longrein.core.run import Run
from longrein.core.words import say
from longrein.kits.shell.failures import sandbox_cause
from longrein.machine import disk
from longrein.machine.sandbox.choice import sandbox
from longrein.machine.sandbox.overlay import Overlay
from longrein.machine.settings import CACHE_FOLDER
from longrein.machine.system import system
from longrein.tools.execution import ToolTimeoutError
from longrein.tools.kit import Host
from longrein.tools.output import Output
from longrein.tools.traits import Action

if TYPE_CHECKING:
    from longrein.machine.sandbox.process import Outcome

MAX_CODE_BYTES = 100_000  # Linux takes no longer argument
MAX_SECONDS = 3600
_OWN_VARIABLE = re.compile(r"^LONGREIN_|API_?KEY$|^LM_API_TOKEN$", re.IGNORECASE)
_INTERPRETER = Path(__file__).with_name("interpreter.py")
_FOREIGN_OWNER = "Value too large for defined data type"  # an overlay cannot change what another account owns


class Running(Struct, frozen=True):
    host: Host

    def shell_run(
        self,
        command: str,
        run: Run | None,
        abort: Abort,
        timeout: Annotated[float, Meta(ge=0, le=MAX_SECONDS, description="Seconds")] = 0,
        outside: Annotated[bool, "Leave the sandbox, to commit, install or push. The user is asked"] = False,
    ) -> Output:
        """Run a shell command in the workspace, with no network. It has the project's .venv, and git can read."""
        if timeout:
            abort = (run.abort if run else Abort()).within(timeout)
        if outside:
            return self._outside(_checked(command), run, abort)
        if not (problem := sandbox().problem()):
            return self._confined(system.in_a_shell(_checked(command)), run, abort)
        self._refuse_if_private(run)
        return _reported(self._unconfined(_checked(command), abort), run, f"This command ran unconfined: {problem}.")

    def python_run(self, code: str, run: Run | None, abort: Abort) -> Output:
        """Run Python in the workspace, with no network and no state between calls. Print what you need to see.

        documents[path] is any file's text. It has python-docx, python-pptx and pypdf.
        """
        if not sandbox().problem():
            return self._confined(self._in_python(_checked(code)), run, abort)
        if not find_spec("pydantic_monty"):
            raise ToolError("There is no sandbox for Python on this machine. Use shell_run, which asks the user.")
        from longrein.formats.documents import Documents
        from longrein.machine.sandbox.monty import run_in_monty

        with Documents(self.host.settings.home) as documents:
            witness, workspace = run.witness if run else None, self.host.workspace
            outcome = run_in_monty(_checked(code), workspace, _sees_private(run), abort, witness, documents.text)
        return _reported(outcome, run, "This ran in Monty, a subset of Python with few modules.")

    def shell_tells_changes(self, arguments: Json) -> bool:
        return not arguments.get("outside") and sandbox().is_watched()

    def python_tells_changes(self, arguments: Json) -> bool:
        return bool(sandbox().problem()) or sandbox().is_watched()

    def shell_action(self, arguments: Json, run: Run) -> Action:
        command = _checked(arguments["command"]).strip()
        if self.host.boundary.is_guest and (arguments.get("outside") or sandbox().problem()):
            raise ToolError("Only the service's owner may run a command outside the sandbox. Use python_run.")
        if arguments.get("outside"):
            _refuse_in_private_session(run)
            title = say("run-outside") + (" " + say("can-read-private") if self.host.workspace.has_private else "")
            return Action(command, asks=True, title=title, preview=command, kind="danger", is_command=True)
        if problem := sandbox().problem():
            self._refuse_if_private(run)
            system.in_a_shell(command)  # one that it cannot run is refused before anyone is asked
            title = say("run-unconfined", problem)
            return Action(command, asks=True, title=title, preview=command, kind="danger", is_command=True)
        title, grant = say("run-command"), say("grant-command", command)
        action = Action(command, asks=True, title=title, preview=command, grant=grant, is_command=True)
        return self._rehearsable(action, system.in_a_shell(command), arguments, run)

    def python_action(self, arguments: Json, run: Run) -> Action:
        code = _checked(arguments["code"])
        action = Action(code, asks=True, title=say("run-python"), preview=code, grant=f"the Python code {code}")
        return self._rehearsable(action, self._in_python(code), arguments, run)

    def can_finish(self, call_id: str, run: Run) -> bool:
        from longrein.kits.shell.rehearsal import Rehearsal

        return Rehearsal(self.host, run, call_id, run.state.calls[call_id].arguments).is_landing

    def _rehearsable(self, action: Action, command: Sequence[str], arguments: Json, run: Run) -> Action:
        from longrein.kits.shell.rehearsal import Rehearsal

        def rehearse(call_id: str) -> Action | None:
            perform = partial(self._on_overlay, command, arguments.get("timeout") or run.state.limits.tool_timeout, run)
            return Rehearsal(self.host, run, call_id, arguments).action(action, perform, is_atomic="code" in arguments)

        return replace(action, rehearse=rehearse) if sandbox().is_watched() else action

    def _in_python(self, code: str) -> list[str]:
        offered = {name: maker for traits in self.host.built_in.values() for name, maker in traits.in_python.items()}
        given = [f"{name}={maker}" for name, maker in offered.items() if re.search(rf"(?<![\w.]){name}\b", code)]
        return [sys.executable, "-P", str(_INTERPRETER), *given, code]

    def _on_overlay(self, command: Sequence[str], seconds: float, run: Run, overlay: Overlay) -> Output | None:
        outcome = self._outcome(command, run, run.abort.within(seconds), overlay)
        is_too_large = outcome.is_full and not self.host.boundary.is_guest
        if not overlay.was_mounted or is_too_large or _FOREIGN_OWNER in str(outcome.stderr):
            run.abort.check()
            return None
        try:
            return self._explained(outcome, run)
        except ToolError as error:
            error.args = (f"No file was changed. {error}",)
            raise

    def _confined(self, command: Sequence[str], run: Run | None, abort: Abort) -> Output:
        return self._explained(self._outcome(command, run, abort), run)

    def _outcome(
        self, command: Sequence[str], run: Run | None, abort: Abort, overlay: Overlay | None = None
    ) -> "Outcome":
        from longrein.machine.sandbox import covers

        sight, cache = covers.Sight(self.host.workspace, _sees_private(run)), self.host.settings.home / CACHE_FOLDER
        return sandbox().run_confined(command, sight, cache / "histories", abort, run.witness if run else None, overlay)

    def _explained(self, outcome: "Outcome", run: Run | None) -> Output:
        workspace = self.host.workspace
        if outcome.is_full:
            raise ToolError(f"It was stopped. {disk.full(workspace)}")
        cause = sandbox_cause(outcome, workspace.root)
        if outcome.exit_code and disk.room_in(workspace) < disk.BLOCK_BYTES:
            cause = disk.full(workspace)
        output = _reported(outcome, run, cause)
        return replace(output, data=output.data | {"needs_outside": True}) if "outside=true" in cause else output

    def _unconfined(self, command: str, abort: Abort) -> "Outcome":
        from longrein.machine.sandbox import process, programs

        environment = system.shell_variables(programs.environment())
        return process.run_process(system.in_a_shell(command), self.host.workspace.root, environment, abort)

    def _outside(self, command: str, run: Run | None, abort: Abort) -> Output:
        """Runs a command unconfined, with the user's own environment less the models' keys, and no file hidden."""
        from longrein.machine.sandbox import process

        _refuse_in_private_session(run)
        environment = {name: value for name, value in os.environ.items() if not _OWN_VARIABLE.search(name)}
        environment |= {"GIT_TERMINAL_PROMPT": "0", "GIT_EDITOR": "false"}  # nobody could answer either
        outcome = process.run_process(system.in_a_shell(command), self.host.workspace.root, environment, abort)
        if run and self.host.workspace.has_private:
            note = "Its output is withheld, since it could read the user's private files."
            return _reported(process.Outcome(exit_code=outcome.exit_code), run, note)
        return _reported(outcome, run)

    def _refuse_if_private(self, run: Run | None) -> None:
        if run and self.host.workspace.has_private:
            raise ToolError("There is no sandbox to keep a command from the user's private files. Use python_run.")


def _refuse_in_private_session(run: Run | None) -> None:
    if run and run.conversation.private_paths:
        raise ToolError("This session has read a private file, so nothing runs outside the sandbox. Start a new one.")


def _checked(code: str) -> str:
    if not code.strip() or "\0" in code or len(code.encode(errors="replace")) > MAX_CODE_BYTES:
        raise ToolError(
            f"Give some text of up to {MAX_CODE_BYTES:,} bytes, with no NUL. Put anything longer in a file."
        )
    return code


def _sees_private(run: Run | None) -> bool:
    """Whether code gets the private files. Its reads cannot be watched, so only a private session's does."""
    return run is None or bool(run.conversation.private_paths)


def _reported(outcome: "Outcome", run: Run | None, note: str = "") -> Output:
    stdout, stderr = str(outcome.stdout), str(outcome.stderr)
    if outcome.exit_code is not None:
        remarks = {name: text for name, text in {"stderr": stderr, "note": note}.items() if text}
        return Output(
            {"exit_code": outcome.exit_code, "stdout": stdout} | remarks,
            data={"exit_code": outcome.exit_code, "output": (stdout + stderr)[-1200:]},
            notes=[note] if note else [],
        )
    if run:
        run.abort.check()
    so_far = f" Its output ended with:\n{(stdout + stderr)[-2000:]}" if stdout or stderr else ""
    if outcome.is_flooded:
        raise ToolError(f"It was stopped for printing too much. Send the output to a file, or filter it.{so_far}")
    raise ToolTimeoutError(f"It timed out, and was stopped with every process that it started.{so_far}")
