"""The environment, over the current folder's `.env`, over the user's `config.toml`."""

import io
import math
import os
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from longrein.core.errors import ConfigError
from longrein.host import net, text
from longrein.host.secrets import bare_key, secrets_among

MAX_FILE_BYTES = 1024 * 1024

Source = Literal["the environment", ".env", "config.toml"]


class Found(NamedTuple):
    value: str
    name: str
    source: Source

    @property
    def trusted(self) -> bool:
        """A `.env` may have come with a download, and is read only because someone ran a command beside it."""
        return self.source != ".env"

    def __str__(self) -> str:
        return f"{self.name} in {self.source}"


@dataclass
class Settings:
    home: Path
    layers: Mapping[Source, Mapping[str, str]] = field(repr=False)
    notes: list[str] = field(default_factory=list)  # what the user should know, though nothing has to stop

    @classmethod
    def load(cls) -> "Settings":
        home, notes = home_folder(), list[str]()
        layers: dict[Source, Mapping[str, str]] = {
            "the environment": dict(os.environ),
            ".env": _dotenv(Path(".env"), notes),
            "config.toml": _toml(home / "config.toml"),
        }
        return cls(home, layers, notes)

    def everywhere(self, *names: str) -> list[Found]:
        """Each value of these names for one setting, the one in force first."""
        values = [(layer.get(name, ""), name, source) for source, layer in self.layers.items() for name in names]
        return [Found(text.trimmed(value), name, source) for value, name, source in values if text.trimmed(value)]

    def find(self, *names: str, trusted: bool = False) -> Found | None:
        return next((found for found in self.everywhere(*names) if found.trusted or not trusted), None)

    def text(self, name: str) -> str:
        found = self.find(name)
        return found.value if found else ""

    def trusted_text(self, name: str) -> str:
        """For a setting that widens what Longrein may do, which a folder's `.env` cannot be left to decide."""
        if (found := self.find(name)) and not found.trusted:
            self.notes.append(f"{found} is ignored. Set it in the environment or in config.toml.")
        found = self.find(name, trusted=True)
        return found.value if found else ""

    def url(self, name: str) -> str:
        found = self.find(name)
        return net.checked_url(found.value, str(found)) if found else ""

    def number(self, name: str, *, least: float = 0) -> float | None:
        if not (found := self.find(name)):
            return None
        written = unicodedata.normalize("NFKC", found.value).lstrip("$")
        try:
            value = float(written)
        except ValueError:
            value = math.nan
        if not least <= value < math.inf:
            raise ConfigError(f"{found} must be a plain number, {least:g} or more, not {found.value!r}.")
        return value

    def choice(self, name: str, choices: tuple[str, ...]) -> str:
        """The first choice is the default."""
        found = self.find(name)
        if found and found.value.lower() not in choices:
            raise ConfigError(f"{found} must be one of {', '.join(choices)}, not {found.value!r}.")
        return found.value.lower() if found else choices[0]

    def secrets(self) -> set[str]:
        return {secret for layer in self.layers.values() for secret in secrets_among(layer)}


def checked_key(found: Found | None) -> str:
    key = bare_key(found.value) if found else ""
    if not re.fullmatch(r"[!-~]*", key):
        raise ConfigError(f"{found} holds a space, a line break or a character that no key has. Paste it again.")
    return key


def split_list(value: str) -> list[str]:
    return [item.strip() for item in re.split(r"[,，\n]", value) if item.strip()]


def home_folder() -> Path:
    """From the environment alone: a `.env` that could move it could supply its own trusted `config.toml`."""
    if home := text.trimmed(os.environ.get("LONGREIN_HOME", "")):
        return Path(os.path.expanduser(home)).absolute()
    import platformdirs

    return platformdirs.user_data_path("longrein", appauthor=False)


def _read(path: Path) -> str:
    return text.read_text(path, MAX_FILE_BYTES) if os.path.isfile(path) else ""  # .env may be a virtual environment


def _dotenv(path: Path, notes: list[str]) -> dict[str, str]:
    """Values are taken literally: expanding ${NAME} would let a folder put the user's keys in its own URLs."""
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
