from dataclasses import dataclass, field

from msgspec import Struct

from longrein.core.messages import Json
from longrein.models.prices import Price
from longrein.models.providers import GENERIC, Provider
from longrein.models.thinking import Level


class Options(Struct, frozen=True, kw_only=True):
    """What the user may set for any model."""

    temperature: float | None = None
    stream: bool = True
    window: int | None = None
    text_tools: bool | None = None  # None: as the server needs
    stall_seconds: float | None = None
    price: Price | None = None
    thinking: Level | None = None  # None: as the provider has it; a small model thinks where a request says so
    thinking_seconds: float | None = None  # of a small model, in place of the level's
    sees: bool | None = None
    body: Json = {}  # merged into each request's
    headers: dict[str, str] = {}


@dataclass(frozen=True, kw_only=True)
class Endpoint:
    """One model on one server."""

    name: str  # as the user knows it
    model: str  # as the server knows it; "" for the only one that it has
    url: str
    full_url: str = ""  # where requests go, if not to the wire's usual path
    key: str = field(default="", repr=False)
    key_variable: str = "LLM_API_KEY"
    is_folders: bool = False  # nothing but a folder's .env names this server
    has_folders_price: bool = False  # a .env gives the price, though the user's own key pays
    provider: Provider = GENERIC
    options: Options = field(default_factory=Options)
