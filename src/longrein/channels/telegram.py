"""Telegram, by long polling."""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from longrein.channels.bot import Bot, Take, download
from longrein.channels.settings import TELEGRAM_TOKEN, TELEGRAM_URL
from longrein.core.messages import Json
from longrein.core.words import say
from longrein.machine.settings import Settings, checked_key
from longrein.service.delivery.requests import post
from longrein.service.delivery.senders import ChannelError, Rate, choices, worded
from longrein.store.inbox import Incoming
from longrein.store.outbox import File, Letter

_POLL_SECONDS = 25
_MARKED = re.compile(
    r"(?ms)^(`{3,})[^`\n]*\n(?P<pre>.+?)\n\1$|`(?P<code>[^`\n]+)`"
    r"|(?<![0-9A-Za-z)])\*\*(?P<bold>[^*\n]+)\*\*|^#{1,6} (?P<heading>[^\n]+)"
)


class Telegram(Bot):
    name, longest, largest_file = "telegram", 4096, 50_000_000

    def __init__(self, settings: Settings) -> None:
        self._base = settings.url(TELEGRAM_URL) or "https://api.telegram.org"
        self._token = checked_key(settings.find(TELEGRAM_TOKEN))
        self.id, self._username, self._offset = re.split(r"\D", self._token)[0], "", 0

    def size(self, text: str) -> int:
        return len(text.encode("utf-16-le")) // 2

    def inert(self, text: str) -> str:
        return text  # which is never parsed there

    def rate(self, address: str) -> Rate:
        return Rate(20, 60) if address.startswith("-") else Rate(3, 3)

    def check(self) -> str:
        return say("bot-accepted", "@" + self._call("getMe", {})["username"])

    def listen(self, take: Take, connected: Callable[[], None]) -> None:
        while True:
            asked = {"offset": self._offset, "timeout": _POLL_SECONDS, "allowed_updates": ["message", "callback_query"]}
            updates = self._call("getUpdates", asked, timeout=_POLL_SECONDS + 15)
            connected()
            for update in updates:
                take(partial(self._incoming, update))
                self._offset = update["update_id"] + 1
            time.sleep(0 if updates else 0.05)  # a proxy may not hold the request open

    def fetch(self, file: Json) -> File:
        path = self._call("getFile", {"file_id": file["id"]})["file_path"]
        return File(file["name"], download(f"{self._base}/file/bot{self._token}/{path}").checked().data)

    def send_text(self, address: str, text: str, key: str) -> None:
        # A preview would have Telegram fetch whatever address a document has got into the answer.
        self._call("sendMessage", _chat(address) | self._styled(text) | {"link_preview_options": {"is_disabled": True}})

    def send_file(self, address: str, file: File, key: str) -> None:
        self._call("sendDocument", data={"chat_id": address}, files={"document": (file.name, file.data)})

    def send_choice(self, address: str, letter: Letter, key: str) -> None:
        buttons = [{"text": label, "callback_data": said} for label, said in choices(letter)]
        body = {"text": worded(letter, say("allow")), "reply_markup": {"inline_keyboard": [buttons]}}
        self._call("sendMessage", _chat(address) | body)

    def _styled(self, markdown: str) -> Json:
        """Text with its styles beside it, which unlike markup can never be refused."""
        text, entities, done = "", [], 0
        for found in _MARKED.finditer(markdown):
            kind = str(found.lastgroup)
            text, done = text + markdown[done : found.start()], found.end()
            style = {"type": "bold" if kind == "heading" else kind}
            entities.append(style | {"offset": self.size(text), "length": self.size(found[kind])})
            text += found[kind]
        return {"text": text + markdown[done:], "entities": entities}

    def _incoming(self, update: Json) -> Incoming | None:
        if press := update.get("callback_query"):
            with suppress(ChannelError):  # it only stops the button's spinner
                self._call("answerCallbackQuery", {"callback_query_id": press["id"]})
            chat = press.get("message", {}).get("chat", press["from"])
            return Incoming(str(update["update_id"]), str(chat["id"]), str(press["from"]["id"]), press["data"])
        if not (message := update.get("message")) or "from" not in message:
            return None
        text, is_in_group = message.get("text") or message.get("caption", ""), message["chat"]["type"] != "private"
        if is_in_group and not self._is_addressed(message, text):
            return None
        if self._username:
            text = re.sub(rf"(?i)@{self._username}\b", "", text)
        files = [{"id": each["file_id"], "name": "photo.jpg"} for each in message.get("photo", [])[-1:]]
        if document := message.get("document"):
            files.append({"id": document["file_id"], "name": document.get("file_name", "file")})
        chat_id, sender = str(message["chat"]["id"]), str(message["from"]["id"])
        return Incoming(str(update["update_id"]), chat_id, sender, text, tuple(files), is_in_group)

    def _is_addressed(self, message: Json, text: str) -> bool:
        """Whether a group's message is a command to the bot, mentions it, or replies to it."""
        if not self._username:
            with suppress(ChannelError):
                self._username = self._call("getMe", {})["username"]
        named = [name.lower() for name in re.findall(r"(?:^/\w+|(?<!\w))@(\w+)", text, re.ASCII)]
        replied_to = message.get("reply_to_message", {}).get("from", {})
        is_named = self._username.lower() in named if self._username else bool(named)
        is_a_command = bool(re.match(r"/\w+(?![\w@])", text))
        return is_named or is_a_command or str(replied_to.get("id")) == self.id

    def _call(self, method: str, body: Json | None = None, **options: Any) -> Any:
        reply = post(f"{self._base}/bot{self._token}/{method}", body, **options)
        if not (said := reply.json).get("ok"):
            code, wait = said.get("error_code", reply.status), said.get("parameters", {}).get("retry_after", 0)
            raise reply.refusal(code, may_pass=code == 429 or code >= 500, wait=wait)
        return said.get("result")


def _chat(address: str) -> Json:
    return {"chat_id": int(address)}
