"""What is to be done while the local model is idle, and the start and end of the process that does it."""

from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from longrein.core.abort import Abort, Aborted
from longrein.core.messages import Message
from longrein.core.protocols import Model, Request
from longrein.machine.atomic import write_atomically
from longrein.machine.turns import is_taken, turn_at
from longrein.models.local import shared
from longrein.models.local.engines import Launch
from longrein.models.local.record import ServerFolder
from longrein.models.local.tuning import Tuning
from longrein.models.thinking import Level

_STOP_SECONDS = 20


class Prompt(Struct, frozen=True):
    """The fixed part of a side question, without the question."""

    instructions: str
    turns: list[str]  # the examples' questions and replies
    thinks: bool | None

    @classmethod
    def of(cls, request: Request) -> "Prompt":
        return cls(request.instructions, [message.text for message in request.messages[:-1]], request.thinks)

    def for_model(self, model: Model) -> Request:
        texts = enumerate([*self.turns, ""])
        messages = [Message("assistant" if number % 2 else "user", text) for number, text in texts]
        return Request(
            model=model, instructions=self.instructions, messages=messages, aside="ahead", thinks=self.thinks
        )


class Plan(Struct, frozen=True):
    tuning: Tuning | None
    launch: Launch | None = None  # None while the model is still being downloaded
    thinking: Level | None = None
    prompts: list[Prompt] = []

    def start(self, folder: ServerFolder) -> None:
        folder.make()
        write_atomically(_file(folder), msgspec.json.encode(self))
        if not is_taken(folder.chores):
            process = shared.start_apart("chores", folder, folder.chores / "log.txt")
            assert process.stdin
            process.stdin.close()


def planned(folder: ServerFolder) -> Plan | None:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(_file(folder).read_bytes(), type=Plan)
    return None


def is_called_off(folder: ServerFolder) -> bool:
    return not _file(folder).exists()


def call_off(folder: ServerFolder) -> None:
    """Returns when the process has gone. What it has done so far is kept."""
    _file(folder).unlink(missing_ok=True)
    with suppress(FileNotFoundError, Aborted), turn_at(folder.chores, Abort().within(_STOP_SECONDS)):
        pass


def _file(folder: ServerFolder) -> Path:
    return folder.chores / "plan.json"
