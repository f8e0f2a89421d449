"""The chat's input line."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import WordCompleter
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


def make_prompt(history: Path, commands: Mapping[str, str]) -> PromptSession[str]:
    keys = KeyBindings()
    keys.add("escape", "enter")(lambda event: event.current_buffer.insert_text("\n"))
    return PromptSession(
        [("bold ansicyan", "› ")],
        history=_History(history),
        completer=WordCompleter(list(commands), meta_dict=commands, sentence=True),
        complete_while_typing=False,
        reserve_space_for_menu=0,
        key_bindings=keys,
        prompt_continuation="  ",
    )
