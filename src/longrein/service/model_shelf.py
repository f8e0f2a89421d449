"""The models that the owner has set up: adding one, choosing the usual one, and taking one away."""

import threading
from contextlib import suppress
from functools import partial

from msgspec import Struct

from longrein.core.abort import Abort, Aborted
from longrein.core.bugs import report_bug
from longrein.core.errors import ConfigError, ConflictError, LongreinError
from longrein.core.messages import Message
from longrein.core.protocols import Request
from longrein.core.threads import spawn
from longrein.core.words import say
from longrein.engine.assembly import on_other_model, other_model
from longrein.engine.runner import Runner
from longrein.guards.retry import ask_once
from longrein.machine.settings import Setting, split_list
from longrein.models import providers
from longrein.models.choice import FULL_URL, MODEL, PRICE_IN, URL, url_setting_of
from longrein.models.embedding_choice import fetched_embedder
from longrein.service.settings import OTHER_MODELS, check_saveable

_TRIAL_SECONDS = 120


class Adding(Struct):
    """A model that is being fetched or tried, or that has failed its trial."""

    name: str
    task: str = ""
    done: int = 0
    total: int = 0
    error: str = ""


class ModelShelf:
    def __init__(self, runner: Runner) -> None:
        self._runner, self._settings, self._lock = runner, runner.host.settings, threading.Lock()
        self.adding: Adding | None = None

    @property
    def usual(self) -> str:
        return self._runner.on_model().models.first.name

    def names(self) -> list[str]:
        """The usual one first."""
        return list(dict.fromkeys(filter(None, [self.usual, *split_list(self._settings.text(OTHER_MODELS))])))

    def fixed_by(self) -> str:
        """What keeps the usual model from being changed here, if anything does."""
        spec, settings = self._runner.spec, self._settings
        if spec.model or spec.agent or not spec.may_lack_model:
            return "--agent" if spec.agent else "--model"
        fixing = [found for found in settings.everywhere(MODEL) if found.source != "config.toml"]
        # These describe one model, and would be taken for the next one's.
        return next((found.name for found in [*fixing, *settings.everywhere(URL, FULL_URL, PRICE_IN)]), "")

    def checked(self, name: str) -> str:
        """The name as a run keeps it, which for the usual model is none."""
        if name and name not in self.names():
            raise ConfigError(say("model-not-set-up", name))
        return "" if name == self.usual else name

    def add(self, name: str, key: str, address: str) -> None:
        """Starts to fetch or try it. Only if it works is it saved, with its key."""
        if split_list(name) != [name]:
            raise ConfigError(say("unknown-model", repr(name), ", ".join(providers.PROVIDERS)))
        values = self._values_for(name, key.strip(), address.strip())
        with self._lock:
            if self.adding and not self.adding.error:
                raise ConflictError(say("model-being-added", self.adding.name))
            self.adding = Adding(name)
            spawn(partial(self._add, self.adding, values))

    def make_usual(self, name: str) -> None:
        if fixed_by := self.fixed_by():
            raise ConflictError(say("usual-model-fixed", fixed_by))
        self.checked(name)
        self._use(name)

    def remove(self, name: str) -> None:
        """Takes it off the list, with its provider's saved key and address if no other model has a use for them."""
        if not self.checked(name):
            raise ConflictError(say("usual-model-stays"))
        left, provider = [each for each in self.names() if each != name], _provider_of(name)
        is_unused = provider and provider not in map(_provider_of, left)
        unused = [*provider.key_variables, url_setting_of(provider).name] if provider and is_unused else []
        self._settings.save(dict.fromkeys(unused, "") | {OTHER_MODELS.name: ", ".join(left[1:])})
        self._runner.variants.made.clear()

    def _values_for(self, name: str, key: str, address: str) -> dict[str, str]:
        if not (provider := _provider_of(name)) or not (key or address):
            return {}
        keys, url = [Setting(each, "") for each in provider.key_variables], url_setting_of(provider)
        check_saveable(self._settings, *keys, *[url] * bool(address))
        self._runner.secrets.add(key)
        # Each replaces both, so that a saved key can never be sent to a new address, where it could be read.
        return {each.name: "" if at else key for at, each in enumerate(keys)} | {url.name: address}

    def _add(self, adding: Adding, values: dict[str, str]) -> None:
        try:
            self._try(adding, values)
            self._settings.save(values | {OTHER_MODELS.name: ", ".join(dict.fromkeys([*self.names(), adding.name]))})
            self._runner.variants.made.clear()
            if not self.fixed_by() and (values or not self.usual):  # the usual one may have that key too
                self._use(self.usual or adding.name)
            self.adding = None
        except Aborted:
            adding.error = say("model-did-not-answer", _TRIAL_SECONDS)
        except Exception as error:
            if not isinstance(error, LongreinError):
                report_bug(f"Adding {adding.name}", error, self._runner.secrets.redact)
            adding.error = self._runner.secrets.redact(str(error)) or type(error).__name__

    def _try(self, adding: Adding, values: dict[str, str]) -> None:
        def progress(task: str, done: int, total: int) -> None:
            adding.task, adding.done, adding.total = task, done, total

        settings = self._settings.with_saved(values)
        model = other_model(self._runner, adding.name, settings, progress)
        if adding.task:  # it has been downloaded, and search by meaning comes with it
            with suppress(ConfigError):
                fetched_embedder(settings, progress)
        progress("", 0, 0)
        request = Request(
            model=model, instructions="Reply with OK.", messages=[Message("user", "OK?")], max_output_tokens=16
        )
        ask_once(request, lambda kind, text: None, Abort().within(_TRIAL_SECONDS))

    def _use(self, name: str) -> None:
        variant = on_other_model(self._runner, other_model(self._runner, name), is_alone=False)
        others = ", ".join(each for each in self.names() if each != name)
        self._settings.save({MODEL.name: name, OTHER_MODELS.name: others})
        self._runner.variants.usual = variant


def _provider_of(name: str) -> providers.Provider | None:
    return providers.named(name.partition("/")[0])
