"""Every prompt and worked example, read from the YAML files beside this one."""

from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct


class Form(Struct, frozen=True, forbid_unknown_fields=True):
    """One narrow prompt. Its instructions and examples never change, so a server reads them only once.

    Args:
        examples: Each reply by its question. Where there are `choices`, a reply is the name of one.
        choices: What the model may reply, by name. The last holds if it replies with none.
        opening: The first words of a thought. They spare the time that the model would spend on retelling the question.
        closing: Its last words, which remind the model of the form of its answer.
        heeds_user: Whether the user's own instructions are added.
    """

    name: str
    instructions: str = ""
    examples: dict[str, str] = {}
    choices: dict[str, str] = {}
    most_tokens: int = 200
    opening: str = ""
    closing: str = ""
    heeds_user: bool = False


class Task(Struct, frozen=True, forbid_unknown_fields=True):
    """A kind of work that a small model can choose: a way to find something out, or a deed that changes something.

    Args:
        label: The choice, as the model sees it. With none it is no choice, and only follows another task.
        function: What carries it out, as MODULE:NAME within `tasks/`. It gives an answer, or None for "not mine".
        arguments: What the function gets after the desk.
        needs: Built-in tools, without any of which it is not on offer.
        source: For a task that needs no file, where it gets its answer, as the model sees that beside the files.
        sources: Instead of a function, the tasks whose sources are offered beside the files.
        otherwise: The tasks that are tried in turn after "not mine".
        after: For a deed, the tasks that are tried in turn to find what it works on.
    """

    name: str
    function: str = ""
    label: str = ""
    is_deed: bool = False
    arguments: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    source: str = ""
    sources: tuple[str, ...] = ()
    otherwise: tuple[str, ...] = ()
    after: tuple[str, ...] = ()


def _entries(*files: str) -> dict[str, Any]:
    tables = [msgspec.yaml.decode(Path(__file__).with_name(f"{file}.yaml").read_bytes()) for file in files]
    return {name: entry for table in tables for name, entry in table.items()}


FORMS = {
    name: msgspec.convert({"name": name, **entry}, Form)
    for name, entry in _entries("requests", "answers", "tools", "files", "tables", "routines").items()
}
TASKS = {name: msgspec.convert({"name": name, **entry}, Task) for name, entry in _entries("tasks").items()}
REMARKS: dict[str, str] = _entries("remarks")
# The forms that most work needs, in the order that a local model reads them while idle, and whether with a thought.
READ_AHEAD = [
    *((name, name == "query") for name in ("where", "query", "read", "expression", "shape", "wish", "origin", "how")),
    *((name, True) for name in ("read", "edits", "solve", "fields", "cells")),
    *(
        (name, False)
        for name in ("thread", "which file", "which table", "read off", "report", "how many files", "query")
    ),
]
