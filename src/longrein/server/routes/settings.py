"""The owner's settings: models, users and channels. No reply holds a key or a secret that has been saved."""

from typing import Annotated

from flask import current_app
from msgspec import Meta, Struct

from longrein.channels import REQUIRED
from longrein.channels.running import OPTIONAL, Channels
from longrein.core.errors import NotFoundError
from longrein.core.words import say
from longrein.machine.settings import Setting
from longrein.models.choice import DEFAULT_MODELS
from longrein.models.providers import PROVIDERS
from longrein.server.api import Body, Done, Routes
from longrein.service.model_shelf import Adding
from longrein.service.service import Service
from longrein.service.users import add_user, known_user, link_account, remove_user

routes = Routes()
OWNERS = "/v1/settings"  # any other user is refused every path that starts so

Short = Annotated[str, Meta(max_length=2000)]
Budget = Annotated[float, Meta(ge=0, le=1e9)] | None


class ShownProvider(Struct):
    name: str
    usual_model: str
    is_self_hosted: bool
    has_key: bool


class ShownModels(Struct):
    names: list[str]
    usual: str
    fixed_by: str  # the option or the setting that keeps the usual one from being changed here
    adding: Adding | None
    providers: list[ShownProvider]


class ShownUser(Struct):
    name: str  # empty for the owner
    daily_budget: float | None
    spent_today: float
    accounts: list[str]


class ShownChannel(Struct):
    name: str
    is_on: bool
    fault: str
    strangers: list[str]  # the ids of those who have lately written to it, and are linked to no user
    required: list[str]
    optional: list[str]


class Named(Body):
    name: Short


class NewModel(Named):
    key: Short = ""
    address: Short = ""  # in place of its provider's


class Budgeted(Named):
    daily_budget: Budget = None


class Leaver(Named):
    erase: bool = False  # their sessions, notes and files too


class Link(Named):
    account: Short  # CHANNEL:ID


class Account(Body):
    account: Short


class Token(Struct):
    token: str


class Values(Body):
    values: dict[str, Short]  # by setting


@routes.add("GET /v1/settings/models")
def get_models(service: Service) -> ShownModels:
    """The models that are set up, and the one that is being added."""
    shelf, settings = service.models, service.runner.host.settings
    adding = shelf.adding  # first, so that one which has just been added is among the names
    providers = [
        ShownProvider(
            each.name,
            DEFAULT_MODELS.get(each.name, ""),
            each.self_hosted,
            any(settings.text(Setting(name, "")) for name in each.key_variables),
        )
        for each in PROVIDERS.values()
    ]
    return ShownModels(shelf.names(), shelf.usual, shelf.fixed_by(), adding, providers)


@routes.add("POST /v1/settings/models", status=202, errors=(409,))
def add_model(service: Service, body: NewModel) -> Done:
    """Start to download or try a model. If it answers, it is saved with its key. The first becomes the usual one."""
    service.models.add(body.name.strip(), body.key, body.address)
    return Done()


@routes.add("POST /v1/settings/models/usual", errors=(409,))
def make_usual(service: Service, body: Named) -> Done:
    """Have every run for which no other model is chosen use this one."""
    service.models.make_usual(body.name)
    return Done()


@routes.add("POST /v1/settings/models/remove", errors=(409,))
def remove_model(service: Service, body: Named) -> Done:
    """Take a model off the list, with its saved key if no other needs that."""
    service.models.remove(body.name)
    return Done()


@routes.add("GET /v1/settings/users")
def list_users(service: Service) -> list[ShownUser]:
    """The owner, and then each user."""
    store = service.store
    budgets = {"": None} | {each.name: each.daily_budget for each in store.users.all()}
    return [
        ShownUser(name, most, store.spending.today(name), store.users.accounts_of(name))
        for name, most in budgets.items()
    ]


@routes.add("POST /v1/settings/users", status=201, errors=(409,))
def create_user(service: Service, body: Budgeted) -> Token:
    """Add a user. Their token cannot be had again."""
    return Token(add_user(service.store, body.name.strip(), body.daily_budget))


@routes.add("POST /v1/settings/users/budget", errors=(404,))
def set_budget(service: Service, body: Budgeted) -> Done:
    """Set a user's dollars a day. Null lifts the limit."""
    service.store.users.set_budget(known_user(service.store, body.name), body.daily_budget)
    return Done()


@routes.add("POST /v1/settings/users/token", errors=(404,))
def renew_token(service: Service, body: Named) -> Token:
    """Give a user a new token. The old one stops working."""
    return Token(service.store.users.renew(known_user(service.store, body.name)))


@routes.add("POST /v1/settings/users/remove", errors=(409,))
def delete_user(service: Service, body: Leaver) -> Done:
    """Revoke a user's token, and cancel their runs."""
    remove_user(service.store, body.name, service.runner.host.workspace if body.erase else None)
    return Done()


@routes.add("POST /v1/settings/users/link", errors=(409,))
def link_user(service: Service, body: Link) -> Done:
    """Let a chat account talk to the bot as that user or, with no name, as the owner."""
    link_account(service.store, body.name, body.account.strip())
    return Done()


@routes.add("POST /v1/settings/users/unlink")
def unlink_account(service: Service, body: Account) -> Done:
    """Make a chat account a stranger again."""
    service.store.users.unlink(body.account)
    return Done()


@routes.add("GET /v1/settings/channels")
def list_channels(service: Service) -> list[ShownChannel]:
    """Each kind of bot, and mail, with the names of its settings."""
    return [
        ShownChannel(
            name,
            _channels().is_on(name),
            service.channel_faults.get(name, ""),
            _channels().strangers(name),
            [each.name for each in required],
            [each.name for each in OPTIONAL[name]],
        )
        for name, required in REQUIRED.items()
    ]


@routes.add("PUT /v1/settings/channels/<id>")
def set_channel_up(service: Service, id: str, body: Values) -> Done:
    """Try a channel's settings. If they work, they replace those that are saved, and its bot starts."""
    _channels().set_up(_known_channel(id), body.values)
    return Done()


@routes.add("DELETE /v1/settings/channels/<id>")
def turn_channel_off(service: Service, id: str) -> Done:
    """Stop a channel's bot, and forget its saved settings."""
    _channels().turn_off(_known_channel(id))
    return Done()


def _channels() -> Channels:
    channels: Channels = current_app.extensions["channels"]
    return channels


def _known_channel(name: str) -> str:
    if name not in REQUIRED:
        raise NotFoundError(say("not-a-choice", "The channel", ", ".join(REQUIRED), repr(name)))
    return name
