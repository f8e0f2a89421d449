"""The chat's input line."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings

from longrein.cli.output import secrets


class _History(FileHistory):
    def store_string(self, string: str) -> None:
        with suppress(OSError):  # a chat is worth more than its history
            Path(str(self.filename)).touch(mode=0o600)
            super().store_string(secrets.redact(string))

    def load_history_strings(self) -> Iterable[str]:
        with suppress(OSError):
            return super().load_history_strings()
        return []


class _Commands(Completer):
    def __init__(self, commands: Mapping[str, str]) -> None:
        self._commands = commands

    def get_completions(self, document: Document, event: CompleteEvent) -> Iterator[Completion]:
        for name, description in self._commands.items():
            if document.text.startswith("/") and name.startswith(document.text):
                yield Completion(name, -len(document.text), display_meta=description)


def make_prompt(history: Path, commands: Mapping[str, str]) -> PromptSession[str]:
    keys = KeyBindings()
    keys.add("escape", "enter")(lambda event: event.current_buffer.insert_text("\n"))
    return PromptSession(
        [("bold ansicyan", "› ")],
        history=_History(history),
        completer=_Commands(commands),
        complete_while_typing=False,
        reserve_space_for_menu=0,
        key_bindings=keys,
        prompt_continuation="  ",
    )
