"""The bots that a service is running, and the settings of each channel as its owner changes them."""

import threading
from collections.abc import Mapping
from typing import TYPE_CHECKING

from longrein.channels import MAIL, REQUIRED, bot_of, check
from longrein.channels.settings import DINGTALK_URL, FEISHU_URL, TELEGRAM_URL, WECOM_URL
from longrein.core.errors import ConfigError, LongreinError
from longrein.core.words import say
from longrein.machine.places import CHAT
from longrein.machine.settings import split_list
from longrein.service.service import Service
from longrein.service.settings import BOTS, MAIL_FROM, SMTP_SECRET, SMTP_URL, SMTP_USER, check_saveable

if TYPE_CHECKING:
    from longrein.channels.bot import Bot
    from longrein.channels.conversations import Conversations

OPTIONAL = {
    "feishu": (FEISHU_URL,),
    "dingtalk": (DINGTALK_URL,),
    "wecom": (WECOM_URL,),
    "telegram": (TELEGRAM_URL,),
    MAIL: (SMTP_USER, SMTP_SECRET, MAIL_FROM),
}


class Channels:
    def __init__(self, service: Service) -> None:
        self._service, self._settings = service, service.runner.host.settings
        self._running: dict[str, Conversations] = {}

    def is_on(self, channel: str) -> bool:
        return bool(self._settings.text(SMTP_URL)) if channel == MAIL else channel in self._running

    def strangers(self, channel: str) -> list[str]:
        """The accounts that have lately written to the bot, and are linked to no user."""
        senders = dict.fromkeys(self._running[channel].strangers.copy() if channel in self._running else ())
        return [each for each in senders if self._service.store.users.behind(f"{channel}:{each}") is None]

    def start(self, bot: "Bot") -> None:
        """Has the bot listen and answer, in place of any that its channel has."""
        from longrein.channels.conversations import Conversations

        self._stop(bot.name)
        conversations = self._running[bot.name] = Conversations(bot, self._service)
        self._service.courier.bots[bot.kind] = bot
        for work in (conversations.keep_listening, conversations.keep_answering):
            threading.Thread(target=work, daemon=True).start()

    def set_up(self, channel: str, given: Mapping[str, str]) -> None:
        """Tries these settings and, if they work, saves them and starts the bot. Raises `ConfigError`.

        They replace all of the channel's, so that a saved secret can never be sent to a new address.
        """
        own = (*REQUIRED[channel], *OPTIONAL[channel])
        check_saveable(self._settings, *own)
        values = {each.name: given.get(each.name, "").strip() for each in own}
        if lacking := [each.name for each in REQUIRED[channel] if not values[each.name]]:
            raise ConfigError(say("channel-needs", channel, ", ".join(lacking)))
        trial = self._settings.with_saved(values)
        self._service.runner.secrets.add(*trial.secrets())
        try:
            check(channel, trial)
        except LongreinError as error:
            raise ConfigError(str(error)) from None
        self._settings.save(values | self._bots_with(channel, is_on=channel != MAIL))
        if channel != MAIL:
            self.start(bot_of(channel, self._settings))

    def turn_off(self, channel: str) -> None:
        """Stops the bot, and takes the channel's settings out of config.toml."""
        own = (*REQUIRED[channel], *OPTIONAL[channel])
        check_saveable(self._settings, *own)
        self._settings.save({each.name: "" for each in own} | self._bots_with(channel, is_on=False))
        self._stop(channel)

    def _bots_with(self, channel: str, is_on: bool) -> dict[str, str]:
        others = [each for each in split_list(self._settings.text(BOTS)) if each != channel]
        return {BOTS.name: ", ".join([*others, *[channel] * is_on])}

    def _stop(self, channel: str) -> None:
        if conversations := self._running.pop(channel, None):
            conversations.stop()
            self._service.courier.bots.pop(CHAT + channel, None)
            self._service.channel_faults.pop(channel, None)
