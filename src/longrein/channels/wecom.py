"""WeCom's AI bot. Everything goes over its one socket, and each frame that is sent gets an answer."""

import base64
import hashlib
import json
import re
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from email.message import Message
from functools import partial
from urllib.parse import unquote

from websockets import WebSocketException
from websockets.sync.client import ClientConnection

from longrein.channels.bot import Bot, Take, download
from longrein.channels.settings import WECOM_ID, WECOM_SECRET, WECOM_URL
from longrein.core.ids import new_id
from longrein.core.messages import Json
from longrein.core.words import say
from longrein.machine.settings import Settings
from longrein.service.delivery.senders import ChannelError, Rate, choices, worded
from longrein.store.inbox import Incoming
from longrein.store.outbox import File, Letter

_PING_SECONDS, _ANSWER_SECONDS = 30, 15
_CHUNK_BYTES = 512 * 1024
_NOT_SUBSCRIBED = 846609
_PASSING = (-1, 45009, _NOT_SUBSCRIBED)


class WeCom(Bot):
    name, longest, largest_file, sends_on_its_socket = "wecom", 4096, 20_000_000, True

    def __init__(self, settings: Settings) -> None:
        self._url = re.sub("^http", "ws", settings.text(WECOM_URL)) or "wss://openws.work.weixin.qq.com"
        self.id, self._secret = settings.text(WECOM_ID), settings.text(WECOM_SECRET)
        self._socket: ClientConnection | None = None  # while it is subscribed
        self._awaited: dict[str, Future[Json]] = {}

    def size(self, text: str) -> int:
        return len(text.encode())

    def rate(self, address: str) -> Rate:
        return Rate(30, 61)

    def check(self) -> str:
        with self.socket_to(self._url):
            return say("wecom-reached")

    def listen(self, take: Take, connected: Callable[[], None]) -> None:
        with self.socket_to(self._url) as socket:
            socket.send(
                _frame("aibot_subscribe", subscription := new_id(), {"bot_id": self.id, "secret": self._secret})
            )
            pinged_at = heard_at = time.monotonic()
            try:
                while time.monotonic() - heard_at < (2 * _PING_SECONDS if self._socket else 0) + _ANSWER_SECONDS:
                    if time.monotonic() >= pinged_at + _PING_SECONDS:
                        socket.send(_frame("ping", new_id(), {}))
                        pinged_at = time.monotonic()
                    with suppress(TimeoutError):
                        frame, heard_at = json.loads(socket.recv(timeout=5)), time.monotonic()
                        if frame.get("headers", {}).get("req_id") == subscription:
                            _checked(frame)
                            self._socket = socket
                            connected()
                        else:
                            self._hear(frame, take)
            finally:
                self._socket = None
                for answer in [self._awaited.pop(key, None) for key in list(self._awaited)]:
                    if answer:
                        answer.cancel()

    def fetch(self, file: Json) -> File:
        from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

        reply, key, headers = download(file["url"]).checked(), base64.b64decode(file["aeskey"] + "=="), Message()
        padded = Cipher(algorithms.AES(key), modes.CBC(key[:16])).decryptor().update(reply.data)
        if not padded or not 0 < padded[-1] <= 32 or len(padded) != len(reply.data):
            raise ChannelError(say("file-undecryptable"))
        headers["Content-Disposition"] = reply.headers.get("Content-Disposition", "attachment")
        return File(unquote(headers.get_filename() or file["name"]), padded[: -padded[-1]])

    def send_text(self, address: str, text: str, key: str) -> None:
        self._send(address, "markdown", {"content": text})

    def send_file(self, address: str, file: File, key: str) -> None:
        starts = range(0, len(file.data), _CHUNK_BYTES)
        facts = {"type": "file", "filename": file.name, "total_size": len(file.data), "total_chunks": len(starts)}
        digest = hashlib.md5(file.data, usedforsecurity=False).hexdigest()
        upload = {"upload_id": self._ask("aibot_upload_media_init", facts | {"md5": digest})["upload_id"]}
        for index, start in enumerate(starts):
            chunk = base64.b64encode(file.data[start : start + _CHUNK_BYTES]).decode()
            self._ask("aibot_upload_media_chunk", upload | {"chunk_index": index, "base64_data": chunk})
        self._send(address, "file", {"media_id": self._ask("aibot_upload_media_finish", upload)["media_id"]})

    def send_choice(self, address: str, letter: Letter, key: str) -> None:
        buttons = [{"text": label, "key": said} for label, said in choices(letter)]
        card = {"card_type": "button_interaction", "main_title": {"title": worded(letter, say("allow"))}}
        self._send(address, "template_card", card | {"task_id": new_id(24), "button_list": buttons})

    def _hear(self, frame: Json, take: Take) -> None:
        if answer := self._awaited.pop(frame.get("headers", {}).get("req_id"), None):
            answer.set_result(frame)
        elif frame.get("body", {}).get("event", {}).get("eventtype") == "disconnected_event":
            raise ChannelError(say("wecom-evicted"))  # to go back would evict the other, and so on for ever
        elif frame.get("cmd") in ("aibot_msg_callback", "aibot_event_callback"):
            take(partial(_incoming, frame["body"]))

    def _send(self, chat: str, kind: str, content: Json) -> None:
        self._ask("aibot_send_msg", {"chatid": chat, "msgtype": kind, kind: content})

    def _ask(self, command: str, body: Json) -> Json:
        socket, request, answer = self._socket, new_id(), Future[Json]()
        lost = ChannelError(say("wecom-not-connected"), may_pass=True)
        if not socket:
            raise lost
        self._awaited[request] = answer
        try:
            socket.send(_frame(command, request, body))
            frame = answer.result(_ANSWER_SECONDS)
        except (WebSocketException, OSError, CancelledError):
            raise lost from None
        finally:
            self._awaited.pop(request, None)
        if frame.get("errcode") == _NOT_SUBSCRIBED:
            socket.close()  # so that the listener subscribes anew
        return _checked(frame)


def _frame(command: str, request: str, body: Json) -> str:
    return json.dumps({"cmd": command, "headers": {"req_id": request}, "body": body}, ensure_ascii=False)


def _checked(answer: Json) -> Json:
    if code := answer.get("errcode"):
        cause = f"{code} {answer.get('errmsg', '')}"[:300].strip()
        raise ChannelError(say("channel-refused", "WeCom", cause), code in _PASSING, code=code)
    return dict(answer.get("body") or {})


def _incoming(body: Json) -> Incoming | None:
    sender, is_in_group = body["from"]["userid"], body.get("chattype") == "group"
    chat = body["chatid"] if is_in_group else sender
    if event := body.get("event"):
        said = event.get("template_card_event", event).get("event_key")
        return Incoming(body["msgid"], chat, sender, said) if said else None
    items = body["mixed"]["msg_item"] if body["msgtype"] == "mixed" else [body]
    text = "\n".join(item["text"]["content"] for item in items if "text" in item)
    names = {"image": "picture.jpg", "file": "file"}
    files = tuple(item[kind] | {"name": name} for item in items for kind, name in names.items() if kind in item)
    return Incoming(
        body["msgid"], chat, sender, re.sub(r"^@\S+\s", "", text) if is_in_group else text, files, is_in_group
    )
