"""Running shell commands and Python in the workspace."""

import os
import sys
from typing import TYPE_CHECKING

from msgspec import Struct

from longrein.core.abort import Abort
from longrein.core.errors import ToolError
from longrein.core.messages import Json
from longrein.core.run import Run
from longrein.host.workspace import Workspace
from longrein.tools.execution import ToolTimeoutError
from longrein.tools.output import Output
from longrein.tools.traits import Action

if TYPE_CHECKING:
    from longrein.host.sandbox.process import Outcome

MAX_CODE_BYTES = 100_000  # Linux takes no longer argument

# As at Python's prompt, the value of a last expression is shown: models often leave out print().
_SHOWING_THE_LAST_VALUE = """\
import ast, linecache, sys, traceback
code = sys.argv.pop()
linecache.cache["<code>"] = (len(code), None, code.splitlines(True), "<code>")
sys.modules["__main__"] = main = type(sys)("__main__")
try:
    body = compile(code, "<code>", "exec", ast.PyCF_ONLY_AST).body
    last = [body.pop()] if body and isinstance(body[-1], ast.Expr) else []
    exec(compile(ast.Module(body, []), "<code>", "exec"), vars(main))
    exec(compile(ast.Interactive(last), "<code>", "single"), vars(main))
except Exception as error:
    traceback.print_exception(error.with_traceback(error.__traceback__.tb_next))
    sys.exit(1)
"""


class Running(Struct, frozen=True):
    workspace: Workspace

    def shell_run(self, command: str, run: Run | None, abort: Abort) -> Output:
        """Run a shell command in the workspace, with no network."""
        from longrein.host.sandbox import bubblewrap, process

        shell = "/bin/bash" if os.path.exists("/bin/bash") else "/bin/sh"
        if not (problem := bubblewrap.problem()):
            confined = [shell, "-c", _checked(command)]
            return _reported(bubblewrap.run_confined(confined, self.workspace, _sees_private(run), abort), run)
        self._refuse_if_private(run)
        if sys.platform == "win32":
            arguments, environment = ["cmd", "/c", _checked(command)], {"SYSTEMROOT": os.environ["SYSTEMROOT"]}
        else:
            arguments, environment = [shell, "-c", _checked(command)], bubblewrap.environment()
        environment["PATH"] = os.pathsep.join([os.environ.get("PATH", ""), environment.get("PATH", "")])
        outcome = process.run_process(arguments, self.workspace.root, environment, abort)
        return _reported(outcome, run, f"This command ran unconfined: {problem}.")

    def python_run(self, code: str, run: Run | None, abort: Abort) -> Output:
        """Run Python in the workspace, with no network. Print what you need to see."""
        from longrein.host.sandbox import bubblewrap

        if not bubblewrap.problem():
            command = [sys.executable, "-c", _SHOWING_THE_LAST_VALUE, _checked(code)]
            return _reported(bubblewrap.run_confined(command, self.workspace, _sees_private(run), abort), run)
        from longrein.host.sandbox.monty import run_in_monty

        outcome = run_in_monty(_checked(code), self.workspace, _sees_private(run), abort)
        return _reported(outcome, run, "This ran in Monty, a subset of Python with few modules.")

    def shell_action(self, arguments: Json, run: Run) -> Action:
        from longrein.host.sandbox import bubblewrap

        command = _checked(arguments["command"]).strip()
        if problem := bubblewrap.problem():
            self._refuse_if_private(run)
            title = f"Run this command UNCONFINED, with all your rights and the network: {problem}"
            return Action(command, asks=True, title=title, preview=command, kind="danger", is_command=True)
        title, grant = "Run this command in the sandbox", f"the command {command}"
        return Action(command, asks=True, title=title, preview=command, grant=grant, is_command=True)

    def python_action(self, arguments: Json, run: Run) -> Action:
        code = _checked(arguments["code"])
        return Action(
            code, asks=True, title="Run this Python in the sandbox", preview=code, grant=f"the Python code {code}"
        )

    def _refuse_if_private(self, run: Run | None) -> None:
        if run and self.workspace.has_private:
            raise ToolError("There is no sandbox to keep a command from the user's private files. Use python_run.")


def _checked(code: str) -> str:
    if not code.strip() or "\0" in code or len(code.encode(errors="replace")) > MAX_CODE_BYTES:
        raise ToolError(
            f"Give some text of up to {MAX_CODE_BYTES:,} bytes, with no NUL. Put anything longer in a file."
        )
    return code


def _sees_private(run: Run | None) -> bool:
    """Whether code gets the private files. Its reads cannot be watched, so only a private session's does."""
    return run is None or bool(run.context.private_paths)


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
