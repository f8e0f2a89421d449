"""Loads the tools in a user's Python file."""

import inspect
import sys
import traceback
import types
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from longrein.core.errors import ConfigError
from longrein.core.words import say
from longrein.machine.encoding import read_text
from longrein.tools.kit import Kit
from longrein.tools.tool import Tool

MAX_BYTES = 10_000_000


def load_tools(file: str) -> list[Tool[..., Any] | Kit]:
    """The file's kits and `@tool` functions or, if it has none, each public function that it defines."""
    module = _executed(Path(file).expanduser())
    kits = [value for value in vars(module).values() if isinstance(value, Kit)]
    in_kits = [tool for kit in kits if not callable(kit.tools) for tool in kit.tools]
    marked = dict.fromkeys(value for value in vars(module).values() if isinstance(value, Tool) and value not in in_kits)
    tools: list[Tool[..., Any] | Kit] = [*kits, *marked] or [
        Tool(value)
        for name, value in vars(module).items()
        if inspect.isfunction(value) and value.__module__ == module.__name__ and not name.startswith("_")
    ]
    if not tools:
        raise ConfigError(f"{file} defines no tool. Write a function in it, and mark it with @tool.")
    return tools


def _executed(path: Path) -> types.ModuleType:
    source = read_text(path, MAX_BYTES)
    module = types.ModuleType(f"longrein_tools_{len(sys.modules)}")
    module.__file__ = str(path.absolute())
    sys.modules[module.__name__] = module  # dataclasses and type hints look their module up by name
    sys.path.append(str(path.absolute().parent))
    try:
        with redirect_stdout(sys.stderr):
            exec(compile(source, module.__file__, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == module.__file__
        ]
        where = f"{path}, line {lines[-1]}," if lines else path
        raise ConfigError(say("tool-file-raised", where, type(error).__name__, error)) from error
    return module
