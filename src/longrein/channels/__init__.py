"""Bots for chats, and the MCP server. Each turns one outside protocol into calls, and is loaded only when wanted."""

import threading
from collections.abc import Iterator
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from longrein.channels.settings import NEEDED
from longrein.core.errors import ConfigError, LongreinError
from longrein.core.words import say
from longrein.machine.settings import Settings
from longrein.service.settings import SMTP_URL

if TYPE_CHECKING:
    from longrein.channels.bot import Bot
    from longrein.service.service import Service

_CLASSES = {"feishu": "Feishu", "dingtalk": "DingTalk", "wecom": "WeCom", "telegram": "Telegram"}


def bot_of(channel: str, settings: Settings) -> "Bot":
    if lacking := [setting.name for setting in NEEDED[channel] if not settings.text(setting)]:
        raise ConfigError(say("channel-needs", channel, ", ".join(lacking)))
    bot: Bot = resolve_name(f"{__name__}.{channel}:{_CLASSES[channel]}")(settings)
    return bot


def bots_set_up(settings: Settings) -> list["Bot"]:
    return [bot_of(channel, settings) for channel, needed in NEEDED.items() if all(map(settings.text, needed))]


def start(bot: "Bot", service: "Service") -> None:
    """Has the bot listen and answer for as long as the service runs."""
    from longrein.channels.conversations import Conversations

    conversations = Conversations(bot, service)
    service.courier.bots[bot.kind] = bot
    for work in (conversations.keep_listening, conversations.keep_answering):
        threading.Thread(target=work, daemon=True).start()


def tried(settings: Settings) -> Iterator[tuple[str, bool, str]]:
    """Tries each channel that has any setting, and mail. Gives its name, whether it works, and what was found."""
    for channel in [channel for channel, needed in NEEDED.items() if any(map(settings.text, needed))]:
        try:
            yield channel, True, bot_of(channel, settings).check()
        except LongreinError as error:
            yield channel, False, str(error)
    if settings.text(SMTP_URL):
        from longrein.service.delivery.mail import Mail

        try:
            Mail(settings).check()
            yield "mail", True, say("mail-works")
        except LongreinError as error:
            yield "mail", False, str(error)
