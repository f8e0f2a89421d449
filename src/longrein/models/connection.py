"""How a program reaches its main model, where the settings do not say."""

import re
from collections.abc import Mapping
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct

from longrein.core.errors import ConfigError
from longrein.core.messages import Json
from longrein.machine.secrets import bare_key


class Connection(Struct, frozen=True):
    """An address and a key that a program gives. They beat the settings, and are never stored."""

    api_key: str = ""
    base_url: str = ""
    headers: Mapping[str, str] = {}
    model_options: Json = {}

    def __repr__(self) -> str:
        return "Connection(…)"

    def secrets(self) -> list[str]:
        named = (value for name, value in self.headers.items() if re.search("auth|key|token|secret|cookie", name, re.I))
        return [bare_key(each) for each in (self.api_key, *named, urlsplit(self.base_url).password or "")]

    def __post_init__(self) -> None:
        for name, value in self.headers.items():
            if not (isinstance(value, str) and re.fullmatch(r"[\w-]+:[ -~]*", f"{name}:{value}", re.ASCII)):
                raise ConfigError(f"The header {name!r} needs a plain name, and a value of ASCII text on one line.")
        try:
            msgspec.json.encode(dict(self.model_options))
        except (TypeError, ValueError) as error:
            raise ConfigError(f"model_options must be a dictionary that JSON can hold: {error}.") from None
