"""Feishu and Lark: events on a long connection, and messages by REST."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import parse_qs, quote, urlsplit

from longrein.channels.bot import AccessToken, Bot, Take, download
from longrein.channels.feishu_frames import Frame
from longrein.channels.settings import FEISHU_ID, FEISHU_SECRET, FEISHU_URL
from longrein.core.messages import Json
from longrein.core.words import say
from longrein.machine.settings import Settings
from longrein.service.delivery.requests import Reply, post
from longrein.service.delivery.robots import feishu_card
from longrein.service.delivery.senders import choices
from longrein.store.inbox import Incoming
from longrein.store.outbox import File, Letter

_STALE_TOKEN = 99991663
_THROTTLED = (230020, 99991400)
_BUSY = (1, 1000040343)
_PING_SECONDS = 120


class Feishu(Bot):
    name, longest, largest_file = "feishu", 25_000, 30_000_000

    def __init__(self, settings: Settings) -> None:
        self._base = settings.url(FEISHU_URL) or "https://open.feishu.cn"
        self.id, self._secret = settings.text(FEISHU_ID), settings.text(FEISHU_SECRET)
        self._token, self._open_id = AccessToken(self._new_token), ""

    def check(self) -> str:
        return say("bot-accepted", self._itself().get("app_name") or self.id)

    def listen(self, take: Take, connected: Callable[[], None]) -> None:
        self._open_id = self._open_id or self._itself()["open_id"]
        opening = post(f"{self._base}/callback/ws/endpoint", {"AppID": self.id, "AppSecret": self._secret})
        given = opening.unless_coded("code", _BUSY)["data"]
        ping = bytes(Frame.ping(int(parse_qs(urlsplit(given["URL"]).query)["service_id"][0])))
        interval, parts = given.get("ClientConfig", {}).get("PingInterval") or _PING_SECONDS, dict[str, Json]()
        with self.socket_to(given["URL"]) as socket:
            connected()
            pinged_at, heard_at = -float("inf"), time.monotonic()
            while time.monotonic() - heard_at < 2 * interval + 5:
                if time.monotonic() >= pinged_at + interval:
                    socket.send(ping)
                    pinged_at = time.monotonic()
                with suppress(TimeoutError):
                    frame = Frame.read(socket.recv(pinged_at + interval - time.monotonic(), decode=False))
                    heard_at = time.monotonic()
                    if frame.headers.get("type") == "pong":
                        interval = json.loads(frame.payload or "{}").get("PingInterval") or interval
                    elif payload := _joined(frame, parts):
                        take(partial(self._incoming, payload))
                        socket.send(bytes(frame.with_payload(b'{"code":200}')))

    def fetch(self, file: Json) -> File:
        path = f"im/v1/messages/{quote(file['message'], '')}/resources/{quote(file['key'], '')}?type={file['type']}"
        return File(file["name"], self._authorised(download, path).checked().data)

    def send_text(self, address: str, text: str, key: str) -> None:
        self._send(address, "post", {"zh_cn": {"content": [[{"tag": "md", "text": text}]]}}, key)

    def send_file(self, address: str, file: File, key: str) -> None:
        form = {"file_type": "stream", "file_name": file.name}
        uploaded = self._call("im/v1/files", data=form, files={"file": (file.name, file.data)})
        self._send(address, "file", {"file_key": uploaded["data"]["file_key"]}, key)

    def send_choice(self, address: str, letter: Letter, key: str) -> None:
        buttons = [
            {
                "tag": "button",
                "text": {"tag": "plain_text", "content": label},
                "behaviors": [{"type": "callback", "value": {"says": said}}],
            }
            for label, said in choices(letter)
        ]
        self._send(address, "interactive", feishu_card(*buttons), key)

    def _incoming(self, payload: bytes) -> Incoming | None:
        whole = json.loads(payload)
        event, kind = whole["event"], whole["header"]["event_type"]
        if kind == "card.action.trigger":
            sender, said = event["operator"]["open_id"], event["action"]["value"]["says"]
            return Incoming(f"{sender} {said}", event["context"]["open_chat_id"], sender, said)
        if kind != "im.message.receive_v1":
            return None
        message = event["message"]
        mentions = sorted(message.get("mentions") or (), key=lambda each: -len(each["key"]))
        is_in_group = message["chat_type"] != "p2p"
        if is_in_group and all(each["id"]["open_id"] != self._open_id for each in mentions):
            return None
        text, files = _content_of(message)
        for each in mentions:
            is_itself = each["id"]["open_id"] == self._open_id
            text = text.replace(each["key"], "" if is_itself else f"@{each.get('name', '')}")
        sender = event["sender"]["sender_id"]["open_id"]
        return Incoming(message["message_id"], message["chat_id"], sender, text, tuple(files), is_in_group)

    def _send(self, chat: str, kind: str, content: Json, key: str) -> None:
        body = {"receive_id": chat, "msg_type": kind, "content": json.dumps(content, ensure_ascii=False), "uuid": key}
        self._call("im/v1/messages?receive_id_type=chat_id", body=body)

    def _itself(self) -> Json:
        return dict(self._authorised(download, "bot/v3/info").unless_coded("code", _THROTTLED)["bot"])

    def _call(self, path: str, **options: Any) -> Json:
        return self._authorised(partial(post, **options), path).unless_coded("code", _THROTTLED)

    def _authorised(self, ask: Callable[..., Reply], path: str) -> Reply:
        for is_again in (False, True):
            reply = ask(
                f"{self._base}/open-apis/{path}", headers={"Authorization": f"Bearer {self._token.get(is_again)}"}
            )
            if reply.json.get("code") != _STALE_TOKEN:
                break
        return reply

    def _new_token(self) -> tuple[str, float]:
        url = f"{self._base}/open-apis/auth/v3/tenant_access_token/internal"
        issued = post(url, {"app_id": self.id, "app_secret": self._secret}).unless_coded("code", _THROTTLED)
        return issued["tenant_access_token"], issued["expire"]


def _joined(frame: Frame, parts: dict[str, Json]) -> bytes:
    """An event's payload, once its last part has come."""
    headers = frame.headers
    if (count := int(headers.get("sum", 1))) == 1:
        return frame.payload
    have = parts.setdefault(headers["message_id"], {})
    have[headers["seq"]] = frame.payload
    if len(have) < count:
        return b""
    del parts[headers["message_id"]]
    return b"".join(have[str(number)] for number in range(count))


def _content_of(message: Json) -> tuple[str, list[Json]]:
    content = json.loads(message["content"])
    rows = content["content"] if message["message_type"] == "post" else [[content]]
    lines, files = [content.get("title") or ""] * (message["message_type"] == "post"), []
    for row in rows:
        lines.append("".join(" ".join(filter(None, map(run.get, ("text", "href", "user_id")))) for run in row))
        for run in row:
            if message["message_type"] == "file":
                files.append({"type": "file", "key": run["file_key"], "name": run["file_name"]})
            elif message["message_type"] in ("image", "post") and "image_key" in run:
                files.append({"type": "image", "key": run["image_key"], "name": "picture.jpg"})
    return "\n".join(lines), [each | {"message": message["message_id"]} for each in files]
