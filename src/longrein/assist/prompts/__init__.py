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
        heeds_user: Whether the user's own instructions are added.
    """

    name: str
    instructions: str = ""
    examples: dict[str, str] = {}
    choices: dict[str, str] = {}
    most_tokens: int = 200
    heeds_user: bool = False


class Task(Struct, frozen=True, forbid_unknown_fields=True):
    """A kind of work that a small model can choose.

    Args:
        label: The choice, as the model sees it.
        function: What carries it out, as MODULE:NAME within `tasks/`.
        arguments: What the function gets after the desk.
        examples: Requests that call for it. With none it is no choice, and is only handed over to.
        needs: Built-in tools, without any of which it is not on offer.
        confirmation: For a task that changes something, the question that must get a yes first.
        doubt: For a task that leaves the files aside, a second question. After a no, the files are asked first.
        first_look: A function that is tried before other tasks that only read, for data that no search finds.
    """

    name: str
    label: str
    function: str
    arguments: tuple[str, ...] = ()
    examples: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    confirmation: str = ""
    doubt: str = ""
    first_look: str = ""


def _entries(*files: str) -> dict[str, Any]:
    tables = [msgspec.yaml.decode(Path(__file__).with_name(f"{file}.yaml").read_bytes()) for file in files]
    return {name: entry for table in tables for name, entry in table.items()}


FORMS = {
    name: msgspec.convert({"name": name, **entry}, Form)
    for name, entry in _entries("requests", "answers", "tools", "files", "tables").items()
}
TASKS = {name: msgspec.convert({"name": name, **entry}, Task) for name, entry in _entries("tasks").items()}
REMARKS: dict[str, str] = _entries("remarks")
