"""The chat's input line."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.filters import Condition, completion_is_selected
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

from longrein.cli.mentions import completions
from longrein.cli.output import secrets
from longrein.machine.language import spoken
from longrein.machine.places import with_handles
from longrein.machine.workspace import Workspace


class _History(FileHistory):
    def store_string(self, string: str) -> None:
        with suppress(OSError):  # a chat is worth more than its history
            Path(str(self.filename)).touch(mode=0o600)
            super().store_string(secrets.redact(with_handles(string)[0]))

    def load_history_strings(self) -> Iterable[str]:
        with suppress(OSError):
            return super().load_history_strings()
        return []


class _Completer(Completer):
    """Commands, a model's name after /model, and a file's after @."""

    def __init__(self, commands: Mapping[str, str], workspace: Workspace, models: Callable[[], list[str]]) -> None:
        self._commands, self._workspace, self._models = commands, workspace, cache(models)

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        typed = document.text_before_cursor
        if typed.startswith("/model "):
            start = typed.removeprefix("/model ").lstrip()
            yield from (Completion(name, -len(start)) for name in self._models() if name.startswith(start))
        elif typed.startswith("/"):
            for name, about in self._commands.items():
                if name.startswith(typed) and name != typed:
                    yield Completion(name, -len(typed), display_meta=spoken(about))
        else:
            yield from completions(typed, self._workspace)


def make_prompt(
    history: Path, commands: Mapping[str, str], workspace: Workspace, models: Callable[[], list[str]]
) -> PromptSession[str]:
    keys = KeyBindings()
    keys.add("escape", "enter")(lambda event: event.current_buffer.insert_text("\n"))

    @keys.add("enter", filter=completion_is_selected & Condition(lambda: "@" in session.default_buffer.text))
    def take_the_file(event: KeyPressEvent) -> None:
        event.current_buffer.complete_state = None  # and the question is not sent yet

    session: PromptSession[str] = PromptSession(
        [("bold ansicyan", "› ")],
        history=_History(history),
        completer=_Completer(commands, workspace, models),
        complete_while_typing=Condition(lambda: "@" in session.default_buffer.text[-300:]),
        complete_in_thread=True,
        reserve_space_for_menu=6,
        key_bindings=keys,
        prompt_continuation="  ",
    )
    return session
