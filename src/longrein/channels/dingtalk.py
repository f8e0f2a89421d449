"""DingTalk: messages on a stream, and replies by a conversation's webhook while that lasts, or else by REST."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import PurePath
from urllib.parse import quote

from longrein.channels.bot import AccessToken, Bot, Take, download
from longrein.channels.settings import DINGTALK_ID, DINGTALK_SECRET, DINGTALK_URL
from longrein.core.messages import Json
from longrein.core.words import say
from longrein.machine.settings import Settings
from longrein.service.delivery.requests import Reply, post
from longrein.service.delivery.robots import dingtalk_markdown
from longrein.service.delivery.senders import ChannelError, Rate
from longrein.store.inbox import Incoming
from longrein.store.outbox import File

_TOPIC = "/v1.0/im/bot/messages/get"


class DingTalk(Bot):
    name, longest, largest_file = "dingtalk", 14_000, 20_000_000

    def __init__(self, settings: Settings) -> None:
        self._base = settings.url(DINGTALK_URL) or "https://api.dingtalk.com"
        self._uploads = settings.url(DINGTALK_URL) or "https://oapi.dingtalk.com"
        self.id, self._secret = settings.text(DINGTALK_ID), settings.text(DINGTALK_SECRET)
        self._token, self._robot = AccessToken(self._new_token), self.id
        self._webhooks: dict[str, tuple[str, float]] = {}  # by chat, with when each ends

    def rate(self, address: str) -> Rate:
        return Rate(20, 61)

    def check(self) -> str:
        self._token.get()
        return say("bot-accepted", self.id)

    def listen(self, take: Take, connected: Callable[[], None]) -> None:
        app = {"clientId": self.id, "clientSecret": self._secret}
        topics = {"subscriptions": [{"type": "CALLBACK", "topic": _TOPIC}]}
        given = post(f"{self._base}/v1.0/gateway/connections/open", app | topics).checked().json
        with self.socket_to(f"{given['endpoint']}?ticket={quote(given['ticket'], '')}") as socket:
            connected()
            for frame in map(json.loads, socket):
                topic = frame["headers"]["topic"]
                if frame["type"] == "SYSTEM" and topic == "disconnect":  # nothing more comes here
                    return
                if topic == _TOPIC:
                    take(partial(self._incoming, frame["data"]))
                headers = {"messageId": frame["headers"]["messageId"], "contentType": "application/json"}
                data = frame["data"] if topic == "ping" else '{"response":null}'
                socket.send(json.dumps({"code": 200, "message": "OK", "headers": headers, "data": data}))

    def fetch(self, file: Json) -> File:
        found = self._call("robot/messageFiles/download", {"downloadCode": file["code"]})
        return File(file["name"], download(found.json["downloadUrl"]).checked().data)

    def send_text(self, address: str, text: str, key: str) -> None:
        webhook, until = self._webhooks.get(address, ("", 0))
        if time.time() < until:
            try:
                post(webhook, {"msgtype": "markdown", "markdown": dingtalk_markdown(text)}).unless_coded("errcode")
                return
            except ChannelError as error:
                if error.code is None:  # it may have arrived
                    raise
        self._send(address, "sampleMarkdown", dingtalk_markdown(text))

    def send_file(self, address: str, file: File, key: str) -> None:
        url = f"{self._uploads}/media/upload?access_token={quote(self._token.get(), '')}"
        reply = post(url, data={"type": "file"}, files={"media": (file.name, file.data)})
        if not (media := reply.json.get("media_id")):
            raise reply.refusal(reply.json.get("errcode", reply.status))
        kind = PurePath(file.name).suffix.lstrip(".")
        self._send(address, "sampleFile", {"mediaId": media, "fileName": file.name, "fileType": kind})

    def _incoming(self, data: str) -> Incoming:
        message = json.loads(data)
        sender, is_in_group = message.get("senderStaffId") or message["senderId"], message["conversationType"] == "2"
        chat = f"group/{message['conversationId']}" if is_in_group else f"user/{sender}"
        self._robot = message.get("robotCode", self._robot)
        with suppress(KeyError):
            self._webhooks[chat] = message["sessionWebhook"], message["sessionWebhookExpiredTime"] / 1000
        content = message.get("content", {}) if message["msgtype"] in ("picture", "file", "richText") else {}
        runs = content.get("richText", [content])
        text = message.get("text", {}).get("content") or "".join(run.get("text", "") for run in runs)
        files = [
            {"code": run["downloadCode"], "name": run.get("fileName", "picture.jpg")}
            for run in runs
            if "downloadCode" in run
        ]
        return Incoming(message["msgId"], chat, sender, text, tuple(files), is_in_group)

    def _send(self, chat: str, kind: str, content: Json) -> None:
        body, (scope, _, whom) = (
            {"msgKey": kind, "msgParam": json.dumps(content, ensure_ascii=False)},
            chat.partition("/"),
        )
        if scope == "group":
            reply = self._call("robot/groupMessages/send", body | {"openConversationId": whom})
        else:
            reply = self._call("robot/oToMessages/batchSend", {**body, "userIds": [whom]})
        for refused in ("invalidStaffIdList", "flowControlledStaffIdList"):
            if reply.json.get(refused):
                raise reply.refusal(refused, may_pass=refused.startswith("flow"))

    def _call(self, path: str, body: Json) -> Reply:
        for is_again in (False, True):
            headers = {"x-acs-dingtalk-access-token": self._token.get(is_again)}
            reply = post(f"{self._base}/v1.0/{path}", body | {"robotCode": self._robot}, headers=headers)
            if reply.status != 401 and reply.json.get("code") != "InvalidAuthentication":
                break
        return reply.checked()

    def _new_token(self) -> tuple[str, float]:
        app = {"appKey": self.id, "appSecret": self._secret}
        issued = post(f"{self._base}/v1.0/oauth2/accessToken", app).checked().json
        return issued["accessToken"], issued["expireIn"]
