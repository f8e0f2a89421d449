"""Bots for chats, and the MCP server. Each turns one outside protocol into calls, and is loaded only when wanted."""

from collections.abc import Iterator, Mapping
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from longrein.channels.settings import NEEDED
from longrein.core.errors import ConfigError, LongreinError
from longrein.core.words import say
from longrein.machine.settings import Setting, Settings
from longrein.service.settings import BOTS, SMTP_URL

if TYPE_CHECKING:
    from longrein.channels.bot import Bot

MAIL = "mail"
REQUIRED: Mapping[str, tuple[Setting, ...]] = {**NEEDED, MAIL: (SMTP_URL,)}
_CLASSES = {"feishu": "Feishu", "dingtalk": "DingTalk", "wecom": "WeCom", "telegram": "Telegram"}


def bot_of(channel: str, settings: Settings) -> "Bot":
    if channel not in NEEDED:
        raise ConfigError(say("not-a-choice", BOTS.name, ", ".join(NEEDED), repr(channel)))
    if lacking := [setting.name for setting in NEEDED[channel] if not settings.text(setting)]:
        raise ConfigError(say("channel-needs", channel, ", ".join(lacking)))
    bot: Bot = resolve_name(f"{__name__}.{channel}:{_CLASSES[channel]}")(settings)
    return bot


def bots_set_up(settings: Settings) -> list["Bot"]:
    return [bot_of(channel, settings) for channel, needed in NEEDED.items() if all(map(settings.text, needed))]


def tried(settings: Settings) -> Iterator[tuple[str, bool, str]]:
    """Tries each channel that has any setting, and mail. Gives its name, whether it works, and what was found."""
    for channel, needed in REQUIRED.items():
        if not any(map(settings.text, needed)):
            continue
        try:
            yield channel, True, check(channel, settings)
        except LongreinError as error:
            yield channel, False, str(error)


def check(channel: str, settings: Settings) -> str:
    """Tries the settings of a bot or of mail, and says what was found. Raises `LongreinError`."""
    if channel != MAIL:
        return bot_of(channel, settings).check()
    from longrein.service.delivery.mail import Mail

    Mail(settings).check()
    return say("mail-works")
