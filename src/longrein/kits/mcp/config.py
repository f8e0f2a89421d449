"""Reads the settings of MCP servers, in the customary `mcpServers` form."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from longrein.core.errors import ConfigError
from longrein.machine import net
from longrein.machine.encoding import read_text
from longrein.machine.secrets import bare_key, secrets_among

MAX_BYTES = 1_000_000

Source = Mapping[str, Any] | str | os.PathLike[str]

# Editors that keep such files allow comments and trailing commas in them.
_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*+")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_STRING_OR_LAST_COMMA = re.compile(r'("(?:[^"\\]|\\.)*+")|,(?=\s*[}\]])')


class Server(Struct, frozen=True):
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str | None = None
    url: str = ""
    headers: dict[str, str] = {}
    type: str = ""
    disabled: bool = False
    required: bool = False

    def secrets(self) -> set[str]:
        headers = (value for name, value in self.headers.items() if re.search("auth|key|token", name, re.IGNORECASE))
        return secrets_among(self.env) | set(map(bare_key, headers))


def entries_in(source: Source) -> Mapping[str, Any]:
    config = source if isinstance(source, Mapping) else _read(Path(source).expanduser())
    servers = config.get("mcpServers", config.get("servers")) if isinstance(config, Mapping) else None
    if not isinstance(servers, Mapping):
        where = "The MCP settings" if isinstance(source, Mapping) else os.fspath(source)
        raise ConfigError(f'{where} must look like {{"mcpServers": {{"name": {{"command": "…", "args": []}}}}}}.')
    return servers


def server_of(entry: Any) -> Server:
    """One entry of the settings, checked and with its variables filled in. Raises `ConfigError`."""
    try:
        server = msgspec.convert(_expanded(entry), Server, strict=False)
    except msgspec.ValidationError as error:
        raise ConfigError(str(error)) from None
    if bool(server.command) == bool(server.url):
        raise ConfigError("give it either a command or a url")
    if server.url:
        net.checked_url(server.url, "its url")
    return server


def _read(path: Path) -> Any:
    content = read_text(path, MAX_BYTES)
    content = _STRING_OR_COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), content)
    try:
        return json.loads(_STRING_OR_LAST_COMMA.sub(lambda found: found[1] or "", content))
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path} is not valid JSON: {error}.") from error


def _expanded(value: Any) -> Any:
    """Fill in `${NAME}` and `${NAME:-default}` from the environment, and turn numbers, such as a port, into text."""
    match value:
        case Mapping():
            return {key: item if key in ("disabled", "required") else _expanded(item) for key, item in value.items()}
        case list() | tuple():
            return list(map(_expanded, value))
        case str():
            return re.sub(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}", _variable, value)
        case int() | float():
            return json.dumps(value)
    return value


def _variable(found: re.Match[str]) -> str:
    if (value := os.environ.get(found[1], found[2])) is None:
        raise ConfigError(f"the variable {found[1]} is not set")
    return value
