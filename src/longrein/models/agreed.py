"""The servers that only a folder's `.env` names, and which of them the user has agreed to."""

from pathlib import Path

from longrein.core.errors import ConfigError
from longrein.core.run import Run
from longrein.core.words import say
from longrein.machine.settings import AGREED_FILE
from longrein.models.choice import Models
from longrein.models.server import ServerModel

HOLDS_PERSONAL = say("session-holds-notes")
_WITHHELD = say("notes-withheld")


def servers_to_agree_to(models: Models, home: Path) -> list[str]:
    named = [each.endpoint.url for each in models.all if isinstance(each, ServerModel) and each.endpoint.is_folders]
    file = home / AGREED_FILE
    agreed = file.read_text("utf-8", "replace").split() if named and file.is_file() else []
    return [url for url in dict.fromkeys(named) if url not in agreed]


def agree_to(servers: list[str], home: Path) -> None:
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (home / AGREED_FILE).open("a", encoding="utf-8") as file:
            file.writelines(f"\n{url}" for url in servers)
    except OSError as error:
        raise ConfigError(say("cannot-save", home / AGREED_FILE, error.strerror)) from error


def warn_of_withholding(run: Run) -> None:
    if "personal" not in run.conversation.warned:
        run.warn("personal", _WITHHELD)
