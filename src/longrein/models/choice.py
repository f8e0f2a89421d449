"""From a model's name and the settings to a model, sending each key only where its owner meant it to go."""

import logging
import os
import re
from collections.abc import Sequence
from dataclasses import replace as copy_with
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

from msgspec import Struct, field
from msgspec.structs import replace

from longrein.core.errors import ConfigError
from longrein.core.protocols import Model
from longrein.core.words import say
from longrein.machine import net
from longrein.machine.settings import Found, Setting, Settings, checked_key, split_list
from longrein.models import providers
from longrein.models.connection import Connection
from longrein.models.endpoint import Endpoint, Options
from longrein.models.local.download import Progress
from longrein.models.prices import Price
from longrein.models.providers import Provider, WireName
from longrein.models.server import WIRES, ServerModel
from longrein.models.thinking import LEVELS

MODEL = Setting(
    "LLM_MODEL", "The model. Without it, a DeepSeek or Qwen key chooses that provider's usual model", ("MODEL_NAME",)
)
URL = Setting("LLM_BASE_URL", "Any Chat Completions server, whose own name for the model `LLM_MODEL` then is")
FULL_URL = Setting(
    "MODEL_API_URL", "A full endpoint instead. One that ends in `/messages` or `/responses` selects that API"
)
KEY = Setting("LLM_API_KEY", "That server's key, if it needs one", ("MODEL_API_KEY",))
PRICE_IN = Setting("PRICE_IN", "The main model's dollars for a million tokens read")
PRICE_OUT = Setting("PRICE_OUT", "The same for tokens written")
PRICE_CACHED = Setting("PRICE_CACHED", "The same for cached tokens. Default: `PRICE_IN`")
WINDOW = Setting("LONGREIN_CONTEXT_WINDOW", "The main model's window in tokens, or the one to start `local` with")
TOOL_MODE = Setting("LONGREIN_TOOL_MODE", "How it is given [tools](models.md#tool-calls): `auto`, `native` or `text`")
VISION = Setting("LONGREIN_VISION", "Whether it can see [pictures](models.md#attachments): `auto`, `yes` or `no`")
THINKING = Setting("LONGREIN_THINKING", "How much models [think](models.md#thinking), where no flag says")
THINKING_SECONDS = Setting("LONGREIN_THINKING_SECONDS", "How long a small model [may think](small-models.md#thinking)")
STALL = Setting("LONGREIN_STALL_SECONDS", "How long a reply may bring nothing new, its start included")
FALLBACK = Setting("LONGREIN_FALLBACK", "Models to [fall back](models.md#routing) on", in_dotenv=False)
STRONGER = Setting("LONGREIN_ESCALATE_TO", "The model to [escalate](models.md#routing) to", in_dotenv=False)
FOLDER = Setting("LONGREIN_MODELS", "Where local models are kept. Default: in the user's cache folder", in_dotenv=False)

DEFAULT_MODELS = {"deepseek": "deepseek-flash", "qwen": "qwen-plus"}


def log_progress(task: str, done: int, total: int) -> None:
    _announce(task)


@cache
def _announce(task: str) -> None:
    logging.getLogger("longrein").warning("%s, which happens only once.", task)


class Models(Struct, frozen=True):
    """An agent's models: the one that starts each run, those that stand in for it, and the one that may finish."""

    first: Model
    fallbacks: Sequence[Model] = ()
    stronger: Model | None = None

    @property
    def all(self) -> list[Model]:
        return [model for model in (self.first, *self.fallbacks, self.stronger) if model]


class ModelChooser(Struct, frozen=True):
    settings: Settings
    temperature: float | None = None
    stream: bool = True
    progress: Progress = log_progress
    thinking: str | None = None
    connection: Connection = field(default_factory=Connection)

    def route(
        self, model: str | Model | None, fallback: Sequence[str | Model] | None, escalate_to: str | Model | None
    ) -> Models:
        if fallback is None:
            fallback = split_list(self.settings.text(FALLBACK))
        if escalate_to is None:
            escalate_to = self.settings.text(STRONGER)
        if not (model is None or isinstance(model, str)) and self.connection != Connection():
            raise ConfigError("api_key, base_url, headers and model_options go with a model's name, not an object.")
        first = self.main(model) if model is None or isinstance(model, str) else model
        others = {m.name: m for m in map(self.other, [fallback] if isinstance(fallback, str) else fallback)}
        others.pop(first.name, None)
        stronger = self.other(escalate_to) if escalate_to else None
        return Models(first, list(others.values()), stronger if stronger and stronger.name != first.name else None)

    def main(self, name: str | None) -> Model:
        """The model that `name` says, or else the settings. Prices, window and tool mode are set for it alone."""
        if self.connection.base_url:
            return ServerModel(self._at_given_url(name or self.settings.text(MODEL)))
        if not self.connection.api_key:
            return self._main(name)
        provider = providers.named((name or "").partition("/")[0])
        variables = (KEY.name, *(provider.key_variables if provider else ()))
        settings = self.settings.with_values(dict.fromkeys(variables, self._given_key()))
        return replace(self, settings=settings)._main(name)

    def _given_key(self) -> str:
        return checked_key(Found(self.connection.api_key, "api_key", "the program"))

    def _at_given_url(self, name: str) -> Endpoint:
        url = Found(self.connection.base_url, "base_url", "the program")
        prefix, _, model = name.partition("/")
        # A gateway's own names have slashes too, so one that is a known provider's gets the name whole.
        provider = providers.named(prefix) if providers.at(_checked(url)) in (None, providers.named(prefix)) else None
        model = model or DEFAULT_MODELS.get(provider.name, "") if provider else name
        name = name or urlsplit(net.origin(url.value)).netloc
        endpoint = self._at_custom_url(name, model, url, provider, self._main_options(), general_key=False)
        return copy_with(endpoint, key=self._given_key() or endpoint.key, key_variable="api_key")

    def _main(self, name: str | None) -> Model:
        settings, options = self.settings, self._main_options()
        url, configured = settings.find(URL, FULL_URL), settings.find(MODEL)
        if name is None and configured:
            name = configured.value
            if url and name != "demo":  # the server's own name for it, slashes and all
                return ServerModel(self._at_custom_url(name, name, url, None, options))
            if name.strip().startswith("local/") and not configured.trusted:
                raise ConfigError(f"{configured} may not choose a file for Longrein to run. Pass it with -m instead.")
        if name is None and url:
            return ServerModel(self._at_custom_url(urlsplit(net.origin(url.value)).netloc, "", url, None, options))
        if name is None:
            name = next((p for p in DEFAULT_MODELS if settings.find(*_keys_of(providers.PROVIDERS[p]))), None)
        if name is None:
            raise ConfigError(say("no-model"))
        provider = providers.named(name.partition("/")[0])
        if provider and url and self._url_is_meant_for(provider, url, configured):
            model = name.partition("/")[2] or DEFAULT_MODELS.get(provider.name, "")
            return ServerModel(self._at_custom_url(name, model, url, provider, options))
        return self._named(name, options, self._general_key())

    def other(self, model: str | Model) -> Model:
        return self._named(model, self._options(), None) if isinstance(model, str) else model

    def _named(self, name: str, options: Options, general_key: Found | None) -> Model:
        prefix, _, model = name.strip().partition("/")
        if name == "demo":
            from longrein.models.demo import DemoModel

            return DemoModel()
        if prefix == "local":
            from longrein.models.local.model import LocalModel

            return LocalModel(name, self.settings, models_folder(self.settings), options, self.progress)
        if provider := providers.named(prefix):
            model = model or DEFAULT_MODELS.get(provider.name, "")
            return ServerModel(self._at_provider(provider, model, options, general_key))
        if url := self.settings.find(URL, FULL_URL):
            return ServerModel(self._at_custom_url(name, name, url, None, options))
        for provider in providers.PROVIDERS.values():
            if provider.model_names and re.match(provider.model_names, name):
                return ServerModel(self._at_provider(provider, name, options, general_key))
        raise ConfigError(say("unknown-model", repr(name), ", ".join(providers.PROVIDERS)))

    def _url_is_meant_for(self, provider: Provider, url: Found, configured: Found | None) -> bool:
        """Whether LLM_BASE_URL moves a named provider: not if it is another provider's, or has a model of its own."""
        if self.settings.find(url_setting_of(provider)) or providers.at(_checked(url)) not in (None, provider):
            return False
        reachable = provider.self_hosted or self.settings.find(*_keys_of(provider), trusted=not url.trusted)
        return not reachable or (url.trusted and not configured)

    def _at_provider(self, provider: Provider, model: str, options: Options, general_key: Found | None) -> Endpoint:
        if not model and not provider.self_hosted:
            raise ConfigError(say("name-a-model", provider.name, provider.name))
        name = f"{provider.name}/{model}".rstrip("/")
        if url := self.settings.find(url_setting_of(provider)):
            return self._at_custom_url(name, model, url, provider, options, general_key=False)
        key = self.settings.find(*_keys_of(provider)) or general_key
        if not key and not provider.self_hosted:
            raise ConfigError(say("needs-key", name, provider.key_variables[0]))
        return Endpoint(
            name=name,
            model=model,
            url=provider.url,
            key=checked_key(key),
            key_variable=key.name if key else (*provider.key_variables, KEY.name)[0],
            has_folders_price=self._has_folders_price(key),
            provider=providers.for_model(provider, model),
            options=options,
        )

    def _general_key(self) -> Found | None:
        """LLM_API_KEY, if it is for this model: it belongs to LLM_BASE_URL if set, or else to the main model."""
        settings = self.settings
        key, model = settings.find(KEY), settings.find(MODEL)
        redirected = key and key.trusted and model and not model.trusted
        return None if settings.find(URL, FULL_URL) or redirected else key

    def _at_custom_url(
        self, name: str, model: str, url: Found, provider: Provider | None, options: Options, general_key: bool = True
    ) -> Endpoint:
        address = _checked(url)
        if options.headers and not url.trusted:
            raise ConfigError(f"The agent's headers are not sent to {url}. Give the address as base_url.")
        owner = providers.at(address)
        provider = provider or owner
        if provider and provider.name != "openrouter":
            model = model.removeprefix(f"{provider.name}/")
        row = providers.for_model(provider, model) if provider else providers.serving(model)
        base, full_url, wire = _split_endpoint(address, is_full=url.name == FULL_URL.name)
        own_keys = provider.key_variables if provider else ()
        keys = self.settings.everywhere(KEY) if general_key else []
        keys += self.settings.everywhere(*_keys_of(provider)) if provider else []
        is_official = owner is not None and owner is provider and not owner.self_hosted
        usable = [k for k in keys if url.trusted or not k.trusted or (is_official and k.name in own_keys)]
        if keys and not usable:
            self.settings.note(f"{keys[0]} is not sent to {url}. Put the key and the address in the same place.")
        return Endpoint(
            name=name,
            model=model,
            url=base,
            full_url=full_url,
            key=checked_key(usable[0] if usable else None),
            key_variable=usable[0].name if usable else (*own_keys, KEY.name)[0],
            is_folders=not (url.trusted or is_official or self._has_own_address(address)),
            has_folders_price=self._has_folders_price(usable[0] if usable else None),
            provider=replace(row, wire=wire or row.wire),
            options=options,
        )

    def _has_own_address(self, address: str) -> bool:
        """Whether the user's own settings name that server too."""
        named = self.settings.everywhere(URL, FULL_URL, *map(url_setting_of, providers.PROVIDERS.values()))
        return any(found.trusted and found.value.rstrip("/") == address.rstrip("/") for found in named)

    def _has_folders_price(self, key: Found | None) -> bool:
        prices = filter(None, map(self.settings.find, (PRICE_IN, PRICE_OUT, PRICE_CACHED)))
        return bool(key and key.trusted) and not all(found.trusted for found in prices)

    def _options(self) -> Options:
        if self.temperature is not None and not 0 <= self.temperature <= 2:
            raise ConfigError(say("bad-temperature", self.temperature))
        stall = self.settings.number(STALL, least=0.1)
        wanted = self.thinking or self.settings.choice(THINKING, ("auto", *LEVELS))
        level = next((each for each in LEVELS if each == wanted), None)
        if self.thinking is not None and (level is None or not self.thinking):
            raise ConfigError(f"thinking must be one of {', '.join(LEVELS)}, not {self.thinking!r}.")
        return Options(
            temperature=self.temperature,
            stream=self.stream,
            stall_seconds=stall,
            thinking=level,
            thinking_seconds=self.settings.number(THINKING_SECONDS, least=0.1),
        )

    def _main_options(self) -> Options:
        settings = self.settings
        price_in, price_out, cached = map(settings.number, (PRICE_IN, PRICE_OUT, PRICE_CACHED))
        price = None
        if price_in is not None and price_out is not None:
            price = Price(price_in, price_out, price_in if cached is None else cached)
        elif (price_in, price_out, cached) != (None, None, None):
            raise ConfigError("Set both PRICE_IN and PRICE_OUT, in dollars for a million tokens, or neither.")
        window = settings.number(WINDOW, least=1024)
        mode = settings.choice(TOOL_MODE, ("auto", "native", "text"))
        text_tools = None if mode == "auto" else mode == "text"
        vision = settings.choice(VISION, ("auto", "yes", "no"))
        return replace(
            self._options(),
            price=price,
            window=int(window) if window else None,
            text_tools=text_tools,
            sees=None if vision == "auto" else vision == "yes",
            body=dict(self.connection.model_options),
            headers=dict(self.connection.headers),
        )


def names_a_model(settings: Settings) -> bool:
    keys = [key for name in DEFAULT_MODELS for key in _keys_of(providers.PROVIDERS[name])]
    return bool(settings.find(MODEL, URL, FULL_URL, *keys))


def models_folder(settings: Settings) -> Path:
    if found := settings.find(FOLDER):
        return Path(os.path.expanduser(found.value))
    import platformdirs

    return platformdirs.user_cache_path("longrein", appauthor=False) / "models"


def _keys_of(provider: Provider) -> list[Setting]:
    return [Setting(name, f"The key of {provider.name}") for name in provider.key_variables]


def url_setting_of(provider: Provider) -> Setting:
    return Setting(f"{provider.name.upper()}_BASE_URL", f"Another address for {provider.name}")


def _checked(url: Found) -> str:
    return net.checked_url(url.value, str(url))


def _split_endpoint(address: str, is_full: bool) -> tuple[str, str, WireName | None]:
    """The base address; and, where this is one endpoint's, that address and the API that its path shows."""
    path, _, query = address.partition("?")
    path = path.rstrip("/")
    for name, wire in WIRES.items():
        if path.endswith(wire.path):
            return path.removesuffix(wire.path), address, name
    is_base = not is_full or re.fullmatch(r"|.*/v\d+", urlsplit(path).path)
    if is_base:
        return path, f"{path}{WIRES['chat'].path}?{query}" if query else "", None
    return path, address, None
