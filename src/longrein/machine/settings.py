"""The environment, over the current folder's `.env`, over the user's `config.toml`."""

import io
import json
import math
import os
import re
import threading
import unicodedata
from collections.abc import Container, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct

from longrein.core.errors import ConfigError
from longrein.core.words import say
from longrein.machine import net, text
from longrein.machine.atomic import write_atomically
from longrein.machine.encoding import read_text
from longrein.machine.homes import USERS_FOLDER
from longrein.machine.secrets import bare_key, secrets_among

MAX_FILE_BYTES = 1024 * 1024
_saving = threading.Lock()


Origin = Literal["the program", "the environment", ".env", "config.toml"]


class Setting(Struct, frozen=True):
    """One setting, declared once. The manual's table is made from these.

    Args:
        aliases: Other names that it goes by.
        in_dotenv: Whether a folder's `.env` may give it. Turn it off for whatever widens what Longrein may do.
    """

    name: str
    meaning: str
    aliases: tuple[str, ...] = ()
    in_dotenv: bool = True


HOME = Setting(
    "LONGREIN_HOME",
    "The store, history, caches, `config.toml` and `mcp.json`. Default: `longrein` in the user's data folder",
)
STORE_FILE, MCP_FILE, AUDIT_FILE, CACHE_FOLDER = "longrein.db", "mcp.json", "sql-audit.jsonl", "data-cache"
HISTORY_FILE, AGREED_FILE, TRIALS_FILE = "history", "agreed-servers", "trials.db"
OWN_FILES = (
    "config.toml",
    HISTORY_FILE,
    AGREED_FILE,
    STORE_FILE,
    TRIALS_FILE,
    MCP_FILE,
    AUDIT_FILE,
    CACHE_FOLDER,
    USERS_FOLDER,
)  # which no tool may see


class Found(NamedTuple):
    value: str
    name: str
    source: Origin

    @property
    def trusted(self) -> bool:
        """Whether the user set it. A `.env` may have come with a download."""
        return self.source != ".env"

    def __str__(self) -> str:
        return f"{self.name} in {self.source}"


@dataclass
class Settings:
    home: Path
    layers: dict[Origin, Mapping[str, str]] = field(repr=False)
    notes: list[str] = field(default_factory=list)  # what the user should know, though nothing has to stop

    @classmethod
    def load(cls) -> "Settings":
        home, notes = home_folder(), list[str]()
        layers: dict[Origin, Mapping[str, str]] = {
            "the environment": dict(os.environ),
            ".env": read_dotenv(Path(".env"), notes),
            "config.toml": _toml(home / "config.toml"),
        }
        return cls(home, layers, notes)

    def with_values(self, values: Mapping[str, str]) -> "Settings":
        """These settings with some more that the user gave, which beat all others."""
        environment = {**self.layers["the environment"], **values}
        return Settings(self.home, {**self.layers, "the environment": environment}, self.notes)

    def with_saved(self, values: Mapping[str, str]) -> "Settings":
        """These settings as `save` would leave them."""
        return Settings(self.home, {**self.layers, "config.toml": {**self.layers["config.toml"], **values}}, self.notes)

    def save(self, values: Mapping[str, str]) -> None:
        """Puts the values in config.toml, and in force here. An empty one is taken out. Raises `ConfigError`."""
        file = self.home / "config.toml"
        with _saving:
            table = {name: value for name, value in _toml(file).items() if name not in values}
            added = {name: value for name, value in values.items() if value}
            lines = _without_settings(_read(file), values)
            lines += [f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in added.items()]
            try:
                self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
                write_atomically(file.resolve(), "\n".join([*lines, ""]).encode(), mode=0o600)
            except OSError as error:
                raise ConfigError(say("cannot-save", file, error.strerror)) from error
            self.layers["config.toml"] = table | added

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def everywhere(self, *settings: Setting) -> list[Found]:
        """Each value of the settings, the one in force first."""
        found = []
        for source, layer in self.layers.items():
            for setting in settings:
                for name in (setting.name, *setting.aliases):
                    if not (name in layer and (value := text.trimmed(layer[name]))):
                        continue
                    if setting.in_dotenv or source != ".env":
                        found.append(Found(value, name, source))
                    elif not found:
                        self.note(say("ignored-in-dotenv", name))
        return found

    def find(self, *settings: Setting, trusted: bool = False) -> Found | None:
        return next((found for found in self.everywhere(*settings) if found.trusted or not trusted), None)

    def text(self, setting: Setting) -> str:
        found = self.find(setting)
        return found.value if found else ""

    def url(self, setting: Setting) -> str:
        found = self.find(setting)
        return net.checked_url(found.value, str(found)) if found else ""

    def number(self, setting: Setting, *, least: float = 0) -> float | None:
        if not (found := self.find(setting)):
            return None
        try:
            value = float(unicodedata.normalize("NFKC", found.value).lstrip("$"))
        except ValueError:
            value = math.nan
        if not least <= value < math.inf:
            raise ConfigError(say("not-a-number", found, f"{least:g}", repr(found.value)))
        return value

    def choice(self, setting: Setting, choices: tuple[str, ...]) -> str:
        """The setting's value, which must be one of the choices. The first is the default."""
        found = self.find(setting)
        if found and found.value.lower() not in choices:
            raise ConfigError(say("not-a-choice", found, ", ".join(choices), repr(found.value)))
        return found.value.lower() if found else choices[0]

    def secrets(self) -> set[str]:
        return {secret for layer in self.layers.values() for secret in secrets_among(layer)}


def checked_key(found: Found | None) -> str:
    key = bare_key(found.value) if found else ""
    if not re.fullmatch(r"[!-~]*", key):
        raise ConfigError(say("malformed-key", found))
    return key


def split_list(value: str) -> list[str]:
    return [item.strip() for item in re.split(r"[,，\n]", value) if item.strip()]


def home_folder() -> Path:
    """Longrein's folder. Only the environment can move it, or a `.env` could supply its own trusted `config.toml`."""
    if home := text.trimmed(os.environ.get(HOME.name, "")):
        return Path(os.path.expanduser(home)).absolute()
    import platformdirs

    return platformdirs.user_data_path("longrein", appauthor=False)


def _read(path: Path) -> str:
    return read_text(path, MAX_FILE_BYTES) if os.path.isfile(path) else ""  # .env may be a virtual environment


def read_dotenv(path: Path, notes: list[str]) -> dict[str, str]:
    """The file's values, taken literally: expanding ${NAME} would let a folder put the user's keys in its own URLs."""
    if not (content := _read(path)):
        return {}
    from dotenv.parser import parse_stream

    values = {}
    for entry in parse_stream(io.StringIO(re.sub(r"(?m)^([ \t]*\w+[ \t]*)＝", r"\1=", content))):
        if entry.key and entry.value is not None:
            values[entry.key.upper()] = entry.value
        elif entry.error or entry.key:
            written = entry.original.string
            line = entry.original.line + written[: len(written) - len(written.lstrip())].count("\n")
            notes.append(f"Line {line} of .env is not NAME=value, and was skipped.")
    return values


def _toml(path: Path) -> dict[str, str]:
    if not (content := _read(path)):
        return {}
    import tomllib

    try:
        table = tomllib.loads(content)
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f'{path} is not valid TOML: {error}. Write each line as NAME = "value".') from error
    if section := next((name for name, value in table.items() if isinstance(value, dict)), None):
        raise ConfigError(f"{path} has a section [{section}]. Put settings at the top, named as their variables are.")
    return {name.upper(): "\n".join(map(str, v)) if isinstance(v, list) else str(v) for name, v in table.items()}


def _without_settings(toml: str, names: Container[str]) -> list[str]:
    """Its lines, comments too, less those of these settings. A value may take several lines."""
    import tomllib

    kept, entry = list[str](), list[str]()
    for line in re.split(r"\r?\n", toml.strip()) if toml.strip() else ():
        entry.append(line)
        with suppress(tomllib.TOMLDecodeError):
            if not any(name.upper() in names for name in tomllib.loads("\n".join(entry))):
                kept += entry
            entry = []
    return kept
