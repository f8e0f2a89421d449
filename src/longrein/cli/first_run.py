"""Offers a person who has set no model what this machine has, and remembers their choice."""

from collections.abc import Iterator
from typing import NamedTuple

import click

from longrein.cli.output import note, one_line, secrets
from longrein.core.errors import ConfigError
from longrein.core.words import say
from longrein.machine.language import spoken
from longrein.machine.settings import Setting, Settings
from longrein.models.choice import MODEL, models_folder, url_setting_of
from longrein.models.endpoint import Endpoint
from longrein.models.local.weights import listed
from longrein.models.probe import probe
from longrein.models.providers import PROVIDERS

_MOST_FROM_OLLAMA = 6


class Offer(NamedTuple):
    model: str  # one that ends in a slash still needs a name
    about: str
    key_variable: str = ""  # one that has to be typed in


_ALWAYS = (
    Offer("local", say("offer-local")),
    Offer("deepseek/deepseek-flash", say("offer-deepseek"), "DEEPSEEK_API_KEY"),
    Offer("qwen/qwen-plus", say("offer-qwen"), "DASHSCOPE_API_KEY"),
    Offer("demo", say("offer-demo")),
)


def found_here(settings: Settings) -> Iterator[Offer]:
    for provider in PROVIDERS.values():
        key = settings.find(*(Setting(name, "") for name in provider.key_variables), trusted=True)
        if key and not provider.self_hosted:
            yield Offer(f"{provider.name}/", say("offer-with-key", key.name))
    ollama = PROVIDERS["ollama"]
    address = settings.find(url_setting_of(ollama), trusted=True)
    endpoint = Endpoint(name="ollama", model="", url=address.value if address else ollama.url, provider=ollama)
    for name in probe(endpoint).models[:_MOST_FROM_OLLAMA]:
        yield Offer(f"ollama/{name}", say("offer-ollama"))
    for name, _ in listed(models_folder(settings)):
        yield Offer(name, say("offer-downloaded"))


def ask_for_model(settings: Settings) -> tuple[str, dict[str, str]]:
    """The model's name, and any key that was typed in, as a setting."""
    offers = list(found_here(settings))
    offers += [each for each in _ALWAYS if all(each.model != found.model for found in offers)]
    click.echo(spoken(say("choose-a-model")) + "\n", err=True)
    width = max(len(each.model) for each in offers)
    for number, each in enumerate(offers, 1):
        click.echo(f"  {number}  {one_line(each.model):<{width}}  {spoken(each.about)}", err=True)
    chosen = offers[
        click.prompt("\n" + spoken(say("choose")), type=click.IntRange(1, len(offers)), default=1, err=True) - 1
    ]
    model, keys = chosen.model, {}
    if model.endswith("/"):
        model += click.prompt(spoken(say("model-name")), err=True).strip().removeprefix(model)
    if variable := chosen.key_variable:
        keys[variable] = click.prompt(spoken(say("key-prompt", variable)), hide_input=True, err=True).strip()
        secrets.add(keys[variable])
    is_kept = not keys or click.confirm(spoken(say("confirm-save-key")), True, err=True)
    if model != "demo" and is_kept:
        try:
            settings.save({MODEL.name: model} | keys)
            note(say("choice-kept", settings.home / "config.toml"))
        except ConfigError as error:
            note(say("warning-line", error))
    return model, keys
