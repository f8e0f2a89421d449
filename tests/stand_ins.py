"""Each chat service on loopback, as its documentation describes it. They refuse what the real ones are said to."""

import base64
import hashlib
import json
import os
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl, quote, urlsplit

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from waiting import eventually
from websockets import ConnectionClosed
from websockets.sync.server import serve

SECRET = "s3cretOfTheBot0123456789abcdefXYZ"


@dataclass
class Said:
    """A person's message, or their press of a button."""

    id: int
    sender: int
    text: str
    group: int | None = None
    file: tuple[str, bytes] | None = None
    mentions: bool = True
    is_press: bool = False

    @property
    def chat(self):
        return self.group or self.sender


@dataclass
class Sent:
    chat: int
    text: str = ""
    file: tuple[str, bytes] | None = None
    buttons: tuple = ()


class Http:
    """`answer` gets the path, the query, the body and the headers, and gives a reply, or a status and one."""

    def __init__(self, answer):
        class Handler(BaseHTTPRequestHandler):
            protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

            def do_POST(self):
                url, raw = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
                self.headers.size = len(raw)
                reply = answer(url.path, dict(parse_qsl(url.query)), _body_of(raw, self.headers), self.headers)
                status, content, *headers = reply if isinstance(reply, tuple) else (200, reply)
                data = content if isinstance(content, bytes) else json.dumps(content).encode()
                self.send_response(status)
                for name, value in [*headers, ("Content-Length", len(data))]:
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(data)

            do_GET = do_POST

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()


def _body_of(raw, headers):
    if not headers.get("Content-Type", "").startswith("multipart/"):
        return json.loads(raw or "{}")
    form = message_from_bytes(f"Content-Type: {headers['Content-Type']}\r\n\r\n".encode() + raw, policy=policy.HTTP)
    parts = {part.get_param("name", header="Content-Disposition"): part for part in form.iter_parts()}
    contents = {name: (part.get_filename(), part.get_payload(decode=True)) for name, part in parts.items()}
    return {name: (file, data) if file else data.decode() for name, (file, data) in contents.items()}


class StandIn:
    """A message is sent again on each new connection until it is acknowledged."""

    has_buttons = True

    def __init__(self):
        self.sent, self.unacknowledged, self.files, self.ids = [], {}, {}, count(1001)
        self.socket, self.connections, self.secret = None, 0, SECRET
        self.throttles = lambda sent: False  # whether to refuse it for now
        self.refuses_files = False
        self.http = Http(self.answer)
        self._sockets = serve(self._connected, "127.0.0.1", 0)
        self.socket_url = f"ws://127.0.0.1:{self._sockets.socket.getsockname()[1]}"
        threading.Thread(target=self._sockets.serve_forever, daemon=True).start()

    def close(self):
        self.http.close()
        self._sockets.shutdown()

    def says(self, sender, text="", **more):
        return self.delivers(Said(next(self.ids), sender, text, **more))

    def delivers(self, said):
        if said.file:
            self.files[str(said.id)] = said.file
        self.unacknowledged[said.id] = said
        with suppress(ConnectionClosed):
            if self.socket:
                self.push(self.socket, said)
        return said

    def is_acknowledged(self, said):
        return said.id not in self.unacknowledged

    def drops_the_connection(self):
        socket, self.socket = self.socket, None
        if socket:
            socket.close()

    def texts(self, chat):
        return [each.text for each in self.sent if each.chat == chat and each.text and not each.buttons]

    def files_in(self, chat):
        return [each.file for each in self.sent if each.chat == chat and each.file]

    def shows(self, chat, words):
        eventually(lambda: any(words in text for text in self.texts(chat)))
        return next(text for text in reversed(self.texts(chat)) if words in text)

    def accepts(self, sent):
        if self.throttles(sent):
            return False
        self.sent.append(sent)
        return True

    def ready(self, socket):
        self.socket = socket
        for said in list(self.unacknowledged.values()):
            self.push(socket, said)

    def _connected(self, socket):
        self.connections += 1
        with suppress(ConnectionClosed):
            self.converse(socket)


class Telegram(StandIn):
    name, token = "telegram", f"777:{SECRET}"

    @property
    def settings(self):
        return {"TELEGRAM_BOT_TOKEN": self.token, "LONGREIN_TELEGRAM_URL": self.http.url}

    def account(self, sender):
        return f"telegram:{sender}"

    def drops_the_connection(self):
        self.is_dropping = True

    def answer(self, path, query, body, headers):
        *_, token, method = path.split("/")
        if token != f"bot777:{self.secret}":
            return 401, {"ok": False, "error_code": 401, "description": f"Unauthorized: {path}"}
        if path.startswith("/file/"):
            return self.files[method][1]
        if method == "getUpdates":
            return self._updates(body)
        if method.startswith("send"):
            return self._sent(body)
        return {"ok": True, "result": {"id": 777, "username": "office_bot", "file_path": body.get("file_id")}}

    def _updates(self, body):
        self.connections += 1
        if self.__dict__.pop("is_dropping", False):
            return 502, b"Bad Gateway"
        for said in list(self.unacknowledged.values()):
            if said.id < body["offset"] and getattr(said, "was_given", False):
                self.unacknowledged.pop(said.id, None)
        time.sleep(0 if self.unacknowledged else 0.03)
        waiting = list(self.unacknowledged.values())
        for said in waiting:
            said.was_given = True
        return {"ok": True, "result": list(map(self._update, waiting))}

    def delivers(self, said):
        said.was_given = False
        return super().delivers(said)

    def _update(self, said):
        chat = {"id": -said.group, "type": "supergroup"} if said.group else {"id": said.sender, "type": "private"}
        message = {"from": {"id": said.sender}, "chat": chat}
        if said.is_press:
            press = {"id": "q", "from": {"id": said.sender}, "data": said.text, "message": {"chat": chat}}
            return {"update_id": said.id, "callback_query": press}
        text = "@office_bot " * bool(said.group and said.mentions) + said.text
        if said.file:
            message |= {"document": {"file_id": str(said.id), "file_name": said.file[0]}, "caption": text}
        return {"update_id": said.id, "message": message if said.file else message | {"text": text}}

    def _sent(self, body):
        keys = [key for row in body.get("reply_markup", {}).get("inline_keyboard", ()) for key in row]
        text, buttons = body.get("text", ""), tuple(key["callback_data"] for key in keys)
        if len(text.encode("utf-16-le")) > 2 * 4096 or (self.refuses_files and "document" in body):
            return 400, {"ok": False, "error_code": 400, "description": "Bad Request"}
        if not self.accepts(Sent(abs(int(body["chat_id"])), text, body.get("document"), buttons)):
            return 429, {"ok": False, "error_code": 429, "parameters": {"retry_after": 1}}
        return {"ok": True, "result": {}}


def _frame_class():
    file = descriptor_pb2.FileDescriptorProto(name="frame.proto", syntax="proto2")
    header, frame = file.message_type.add(name="Header"), file.message_type.add(name="Frame")
    for number, name in enumerate(("key", "value"), 1):
        header.field.add(name=name, number=number, type="TYPE_STRING", label="LABEL_REQUIRED")
    for number, name in enumerate(("SeqID", "LogID", "service", "method"), 1):
        frame.field.add(name=name, number=number, type="TYPE_UINT64", label="LABEL_REQUIRED")
    frame.field.add(name="headers", number=5, type="TYPE_MESSAGE", type_name=".Header", label="LABEL_REPEATED")
    frame.field.add(name="payload", number=8, type="TYPE_BYTES", label="LABEL_OPTIONAL")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Frame"))


class Feishu(StandIn):
    name, frame = "feishu", _frame_class()

    def __init__(self):
        super().__init__()
        self.uuids, self.token, self.pings = set(), "", 0

    @property
    def settings(self):
        return {"FEISHU_APP_ID": "cli_a1", "FEISHU_APP_SECRET": SECRET, "LONGREIN_FEISHU_URL": self.http.url}

    def account(self, sender):
        return f"feishu:ou_{sender}"

    def answer(self, path, query, body, headers):
        if path == "/callback/ws/endpoint":
            return {"code": 0, "data": {"URL": f"{self.socket_url}/?device_id=1&service_id=33", "ClientConfig": {}}}
        if path.endswith("/internal"):
            self.token = f"t-{next(self.ids)}"
            issued = {"code": 0, "tenant_access_token": self.token, "expire": 7200}
            return issued if body["app_secret"] == self.secret else {"code": 10014, "msg": "app secret invalid"}
        if headers["Authorization"] != f"Bearer {self.token}":
            return 400, {"code": 99991663, "msg": "invalid token"}
        if path.endswith("bot/v3/info"):
            return {"code": 0, "bot": {"open_id": "ou_bot", "app_name": "Office"}}
        if "/resources/" in path:
            return self.files[path.rpartition("/")[2]][1]
        if path.endswith("im/v1/files"):
            self.files[key := f"k{next(self.ids)}"] = (body["file_name"], body["file"][1])
            return (
                (400, {"code": 234006, "msg": "no"}) if self.refuses_files else {"code": 0, "data": {"file_key": key}}
            )
        return self._sent(body, headers.size)

    def _sent(self, body, size):
        content, sent = json.loads(body["content"]), Sent(int(body["receive_id"].removeprefix("oc_")))
        if size > 30_000 or len(body["uuid"]) > 50:
            return 400, {"code": 230025, "msg": "too long"}
        if body["msg_type"] == "post":
            sent.text = content["zh_cn"]["content"][0][0]["text"]
        elif body["msg_type"] == "file":
            sent.file = self.files[content["file_key"]]
        else:
            sent.buttons = tuple(each["behaviors"][0]["value"] for each in content["body"]["elements"])
        if body["uuid"] not in self.uuids and not self.accepts(sent):
            return 400, {"code": 230020, "msg": "throttled"}
        self.uuids.add(body["uuid"])
        return {"code": 0}

    def converse(self, socket):
        self.ready(socket)
        for data in socket:
            frame = self.frame.FromString(data)
            headers = {each.key: each.value for each in frame.headers}
            if frame.method == 0 and (headers["type"], frame.service) == ("ping", 33):
                self.pings += 1
                socket.send(self._framed(0, b'{"PingInterval": 90}', type="pong"))
            elif json.loads(frame.payload)["code"] == 200 and frame.LogID == 2**63 + 5:
                self.unacknowledged.pop(int(headers["message_id"]), None)

    def push(self, socket, said):
        payload = json.dumps(self._event(said)).encode()
        for number, part in ((1, payload[70:]), (0, payload[:70])):
            socket.send(self._framed(1, part, type="event", message_id=str(said.id), sum="2", seq=str(number)))

    def _framed(self, method, payload, **headers):
        pairs = [{"key": key, "value": value} for key, value in headers.items()]
        frame = self.frame(SeqID=300, LogID=2**63 + 5, service=33, method=method, headers=pairs, payload=payload)
        return frame.SerializeToString()

    def _event(self, said):
        sender, chat = {"open_id": f"ou_{said.sender}"}, f"oc_{said.chat}"
        if said.is_press:
            event = {"operator": sender, "action": {"value": said.text}, "context": {"open_chat_id": chat}}
            return {"header": {"event_type": "card.action.trigger"}, "event": event}
        mentions = [{"key": "@_user_1", "id": {"open_id": "ou_bot"}}] * bool(said.group and said.mentions)
        content = {"text": "@_user_1 " * len(mentions) + said.text}
        message = {
            "message_id": f"om_{said.id}",
            "chat_id": chat,
            "chat_type": "group" if said.group else "p2p",
            "message_type": "file" if said.file else "text",
            "content": json.dumps({"file_key": str(said.id), "file_name": said.file[0]} if said.file else content),
            "mentions": mentions,
        }
        header = {"event_type": "im.message.receive_v1", "event_id": str(next(self.ids))}
        return {"schema": "2.0", "header": header, "event": {"sender": {"sender_id": sender}, "message": message}}


class DingTalk(StandIn):
    name, has_buttons = "dingtalk", False

    def __init__(self):
        super().__init__()
        self.tickets, self.pongs, self.has_webhooks = set(), [], True

    @property
    def settings(self):
        return {"DINGTALK_CLIENT_ID": "ding1", "DINGTALK_CLIENT_SECRET": SECRET, "LONGREIN_DINGTALK_URL": self.http.url}

    def account(self, sender):
        return f"dingtalk:{sender}"

    def drops_the_connection(self):
        """The socket stays open, and gets nothing more."""
        socket, self.socket = self.socket, None
        socket.send(json.dumps({"type": "SYSTEM", "headers": {"topic": "disconnect", "messageId": "0"}, "data": "{}"}))

    def answer(self, path, query, body, headers):
        if path.endswith(("/open", "/accessToken")):
            if self.secret not in (body.get("clientSecret"), body.get("appSecret")):
                return 401, {"code": "authFailed", "message": "wrong secret"}
            self.tickets.add(ticket := f"ticket+{next(self.ids)}")
            return {"endpoint": f"{self.socket_url}/connect", "ticket": ticket, "accessToken": "a1", "expireIn": 7200}
        if path == "/robot/sendBySession":
            if not self.has_webhooks:
                return {"errcode": 300001, "errmsg": "session does not exist"}
            return {"errcode": 0 if self.accepts(Sent(int(query["session"]), body["markdown"]["text"])) else 130101}
        if path.startswith("/download/"):
            return self.files[path.rpartition("/")[2]][1]
        if "a1" not in (headers["x-acs-dingtalk-access-token"], query.get("access_token")):
            return 400, {"code": "InvalidAuthentication"}
        if path == "/media/upload":
            self.files[key := f"@{next(self.ids)}"] = body["media"]
            return {"errcode": 40005} if self.refuses_files else {"errcode": 0, "media_id": key}
        if path.endswith("/download"):
            return {"downloadUrl": f"{self.http.url}/download/{body['downloadCode']}"}
        return self._sent(body)

    def _sent(self, body):
        content, chat = json.loads(body["msgParam"]), body.get("openConversationId") or body["userIds"][0]
        file = (content["fileName"], self.files[content["mediaId"]][1]) if body["msgKey"] == "sampleFile" else None
        if len(body["msgParam"].encode()) > 15_000:
            return 400, {"code": "invalidParameter.msgParam.tooLong"}
        if self.accepts(Sent(int(chat.removeprefix("cid")), content.get("text", ""), file)):
            return {"processQueryKey": "1"}
        return {"flowControlledStaffIdList": [chat]} if "userIds" in body else (429, {"code": "throttled"})

    def converse(self, socket):
        self.tickets.remove(dict(parse_qsl(urlsplit(socket.request.path).query))["ticket"])
        socket.send(json.dumps({"type": "SYSTEM", "headers": {"topic": "ping", "messageId": "0"}, "data": '{"a":1}'}))
        self.ready(socket)
        for ack in map(json.loads, socket):
            self.pongs.append(ack["data"])
            self.unacknowledged.pop(int(ack["headers"]["messageId"]), None)

    def push(self, socket, said):
        if said.group and not said.mentions:
            self.unacknowledged.pop(said.id)
            return
        message = {
            "msgId": f"msg{said.id}",
            "conversationId": f"cid{said.chat}",
            "conversationType": "2" if said.group else "1",
            "senderId": f"$:{said.sender}",
            "senderStaffId": str(said.sender),
            "robotCode": "ding1",
            "sessionWebhook": f"{self.http.url}/robot/sendBySession?session={said.chat}",
            "sessionWebhookExpiredTime": (time.time() + 5400) * 1000,
        }
        if said.file:
            message |= {"msgtype": "file", "content": {"downloadCode": str(said.id), "fileName": said.file[0]}}
        else:
            message |= {"msgtype": "text", "text": {"content": f" {said.text}"}}
        headers = {"topic": "/v1.0/im/bot/messages/get", "messageId": str(said.id)}
        socket.send(json.dumps({"type": "CALLBACK", "headers": headers, "data": json.dumps(message)}))


class WeCom(StandIn):
    name, key = "wecom", os.urandom(32)

    def __init__(self):
        super().__init__()
        self.uploads, self.tasks, self.subscribed = {}, set(), set()

    @property
    def settings(self):
        return {"WECOM_BOT_ID": "aib1", "WECOM_BOT_SECRET": SECRET, "LONGREIN_WECOM_URL": self.socket_url}

    def account(self, sender):
        return f"wecom:{sender}"

    def answer(self, path, query, body, headers):
        name, data = self.files[path[1:]]
        padding = 32 - len(data) % 32
        sealed = Cipher(algorithms.AES(self.key), modes.CBC(self.key[:16])).encryptor()
        disposition = ("Content-Disposition", f"attachment; filename*=UTF-8''{quote(name)}")
        return 200, sealed.update(data + bytes([padding]) * padding), disposition

    def converse(self, socket):
        for frame in map(json.loads, socket):
            is_subscribing = frame["cmd"] == "aibot_subscribe"
            if is_subscribing and frame["body"] == {"bot_id": "aib1", "secret": self.secret}:
                self.subscribed.add(socket)
            code, body = 853000 if is_subscribing else 846609, {}
            if socket in self.subscribed:
                code, body = self._done(frame["cmd"], frame["body"])
            socket.send(json.dumps({"headers": frame["headers"], "errcode": code, "errmsg": "", "body": body}))
            if is_subscribing and not code:
                self.ready(socket)

    def _done(self, command, body):
        if command.endswith("_init"):
            self.uploads[upload := str(next(self.ids))] = (body, {})
            return 40006 * self.refuses_files, {"upload_id": upload}
        if command.endswith("_chunk"):
            self.uploads[body["upload_id"]][1][body["chunk_index"]] = base64.b64decode(body["base64_data"])
        if command.endswith("_finish"):
            facts, chunks = self.uploads[body["upload_id"]]
            data = b"".join(chunks[index] for index in range(facts["total_chunks"]))
            self.files[body["upload_id"]] = (facts["filename"], data)
            return 40007 * (hashlib.md5(data).hexdigest() != facts["md5"]), {"media_id": body["upload_id"]}
        return self._sent(body) if command == "aibot_send_msg" else 0, {}

    def _sent(self, body):
        kind, sent = body["msgtype"], Sent(int(body["chatid"]))
        if kind == "markdown" and len(body[kind]["content"].encode()) <= 20_480:
            sent.text = body[kind]["content"]
        elif kind == "file":
            sent.file = self.files[body[kind]["media_id"]]
        elif kind == "template_card" and body[kind]["task_id"] not in self.tasks:
            self.tasks.add(body[kind]["task_id"])
            sent.buttons = tuple(each["key"] for each in body[kind]["button_list"])
        else:
            return 40008
        return 0 if self.accepts(sent) else 45009

    def push(self, socket, said):
        body = {"msgid": f"m{said.id}", "from": {"userid": str(said.sender)}, "chattype": "single"}
        body |= {"chattype": "group", "chatid": str(said.group)} if said.group else {}
        if said.is_press:
            body |= {"msgtype": "event", "event": {"template_card_event": {"event_key": said.text}}}
        elif said.file:
            key = base64.b64encode(self.key).decode().rstrip("=")
            body |= {"msgtype": "file", "file": {"url": f"{self.http.url}/{said.id}", "aeskey": key}}
        else:
            body |= {"msgtype": "text", "text": {"content": "@Office " * bool(said.group) + said.text}}
        command = "aibot_event_callback" if said.is_press else "aibot_msg_callback"
        if said.mentions:
            socket.send(json.dumps({"cmd": command, "headers": {"req_id": f"r{said.id}"}, "body": body}))
        self.unacknowledged.pop(said.id, None)  # it has no acknowledgement


STAND_INS = [Telegram, Feishu, DingTalk, WeCom]
