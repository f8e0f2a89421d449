"""Webhooks: the group robots of Feishu, DingTalk and WeCom, and any program's. After a # comes a signing secret."""

import base64
import hmac
import re
import time
from functools import partial
from urllib.parse import urlencode

from longrein.core.messages import Json
from longrein.service.delivery.requests import post
from longrein.service.delivery.senders import ChatSender, Rate, Sender, Step, within
from longrein.store.outbox import File, Letter

_LARGEST_BYTES = 20_000_000


class Webhook(Sender):
    def steps(self, address: str, letter: Letter) -> list[Step]:
        text, files = within(letter, _LARGEST_BYTES, in_all=True)
        encoded = [{"name": file.name, "base64": base64.b64encode(file.data).decode()} for file in files]
        return [Step(partial(self._send, address, letter.facts | {"text": text, "files": encoded}))]

    def _send(self, address: str, body: Json, key: str) -> None:
        reply = post(address.partition("#")[0], body, headers={"Idempotency-Key": key}).checked()
        said = reply.json
        if said.get("ok") is False or said.get("success") is False:
            raise reply.refusal("ok: false")
        for code in (said.get("errcode"), said.get("code")):
            if isinstance(code, int) and code != 0 and not 200 <= code < 300:
                raise reply.refusal(code)


class FeishuRobot(ChatSender):
    longest = 18_000

    def rate(self, address: str) -> Rate:
        return Rate(5, 3)  # which keeps within both 5 a second and 100 a minute

    def send_text(self, address: str, text: str, key: str) -> None:
        url, _, secret = address.partition("#")
        body: Json = {"msg_type": "interactive", "card": feishu_card({"tag": "markdown", "content": text})}
        if secret:
            now = str(int(time.time()))
            body |= {"timestamp": now, "sign": _signature(f"{now}\n{secret}", "")}
        post(url, body).unless_coded("code", passing=[11232])


class DingTalkRobot(ChatSender):
    longest = 18_000

    def rate(self, address: str) -> Rate:
        return Rate(20, 61)  # one more brings a block of ten minutes

    def send_text(self, address: str, text: str, key: str) -> None:
        url, _, secret = address.partition("#")
        if secret:
            now = str(int(time.time() * 1000))
            signed = urlencode({"timestamp": now, "sign": _signature(secret, f"{now}\n{secret}")})
            url += f"{'&' if '?' in url else '?'}{signed}"
        body = {"msgtype": "markdown", "markdown": dingtalk_markdown(text)}
        post(url, body).unless_coded("errcode", passing=[-1, 130101])


class WeComRobot(ChatSender):
    longest, largest_file = 4096, _LARGEST_BYTES
    passing = (-1, 45009, 45033)

    def size(self, text: str) -> int:
        return len(text.encode())

    def rate(self, address: str) -> Rate:
        return Rate(20, 61)

    def send_text(self, address: str, text: str, key: str) -> None:
        post(address, {"msgtype": "markdown", "markdown": {"content": text}}).unless_coded("errcode", self.passing)

    def send_file(self, address: str, file: File, key: str) -> None:
        path, _, query = address.partition("#")[0].partition("?")
        url = f"{path.removesuffix('/send')}/upload_media?{query}&type=file"
        uploaded = post(url, files={"media": (file.name, file.data)}).unless_coded("errcode", self.passing)
        body = {"msgtype": "file", "file": {"media_id": uploaded["media_id"]}}
        post(address, body).unless_coded("errcode", self.passing)


def feishu_card(*elements: Json) -> Json:
    return {"schema": "2.0", "body": {"elements": elements}}


def dingtalk_markdown(text: str) -> Json:
    """The title shows only in the list of chats."""
    return {"title": " ".join(re.sub(r"[#*>`]", "", text[:200]).split())[:30] or "Longrein", "text": text}


def _signature(key: str, message: str) -> str:
    return base64.b64encode(hmac.digest(key.encode(), message.encode(), "sha256")).decode()
