"""A model server on loopback that follows a script and, as providers do, refuses a malformed history."""

import json
import re
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl, urlsplit

_ids = count()


@dataclass
class Raw:
    """Bytes to send as they are. A piece may also be a function, which is called at that point."""

    pieces: object
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Say:
    """A well-behaved reply, streamed if the request asks for that."""

    text: str = ""
    calls: tuple = ()
    finish: str = ""
    usage: dict | None = None
    extra: dict = field(default_factory=dict)
    piece: int = 7

    def to(self, body):
        calls = [
            {"index": i, "id": f"call_{next(_ids)}", "type": "function", "function": {"name": n, "arguments": a}}
            for i, (n, a) in enumerate((n, a if isinstance(a, str) else json.dumps(a)) for n, a in self.calls)
        ]
        finish = self.finish or ("tool_calls" if calls else "stop")
        usage = self.usage or {"prompt_tokens": 100, "completion_tokens": 10}
        if not body.get("stream"):
            message = {"role": "assistant", "content": self.text, "tool_calls": calls} | self.extra
            return whole({"choices": [{"message": message, "finish_reason": finish}], "usage": usage})
        texts = [delta(content=self.text[i : i + self.piece]) for i in range(0, len(self.text), self.piece)]
        events = [delta(role="assistant", **self.extra), *texts, *(delta(tool_calls=[call]) for call in calls)]
        return sse(*events, finished(finish), {"choices": [], "usage": usage}, "[DONE]")


def calls(*pairs, **options):
    return Say(calls=pairs, **options)


def call(name, /, **arguments):
    return calls((name, arguments))


def delta(**fields):
    return {"choices": [{"index": 0, "delta": fields}]}


def finished(reason="stop"):
    return {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}


def event(payload):
    text = payload if isinstance(payload, str) else json.dumps(payload, ensure_ascii=False)
    return f"data: {text}\n\n".encode()


def sse(*payloads):
    pieces = [p if isinstance(p, bytes) or callable(p) else event(p) for p in payloads]
    return Raw(pieces, headers={"Content-Type": "text/event-stream"})


def fragments(*pieces, finish="tool_calls"):
    return sse(*(delta(tool_calls=[piece]) for piece in pieces), finished(finish), "[DONE]")


def whole(body, status=200, **headers):
    names = {name.replace("_", "-"): value for name, value in headers.items()}
    return Raw([json.dumps(body).encode()], status, {"Content-Type": "application/json"} | names)


def error(status, message="failed", headers=None, **fields):
    return whole({"error": {"message": message} | fields}, status, **headers or {})


def history_fault(messages, takes_prefill=False):
    """What a strict provider would refuse in a Chat Completions history, if anything."""
    roles = [message["role"] for message in messages]
    if roles[:2] != ["system", "user"] or "system" in roles[1:]:
        return "one system message, then a user's, must lead"
    if roles[-1] == "assistant" and not takes_prefill:
        return "the last message is the assistant's"
    waiting, seen = [], set()
    for before, message in zip(["", *roles], messages, strict=False):
        if not isinstance(message["content"], str | list) or not (message["content"] or message.get("tool_calls")):
            return "a message is empty"
        if message["role"] == "tool":
            if not waiting or waiting.pop(0) != message["tool_call_id"]:
                return "a result answers no call, or is out of order"
        elif waiting:
            return "a call has no result"
        elif before == message["role"]:
            return "roles must alternate"
        for each in message.get("tool_calls", ()):
            if not each["id"] or each["id"] in seen:
                return "a call's id is missing or repeated"
            if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", each["function"]["name"]):
                return "a call's name is invalid"
            if not isinstance(json.loads(each["function"]["arguments"]), dict):
                return "a call's arguments are not an object"
            seen.add(each["id"])
            waiting.append(each["id"])
    return "a call has no result" if waiting else None


class ScriptedServer:
    def __init__(self):
        self.steps = []
        self.otherwise = error(418, "the script has ended")
        self.routes = {}  # path: JSON, or a function of the query, for requests that are not to the model
        self.requests, self.headers, self.paths, self.refusals = [], [], [], []
        self.closing, self.hung_up = threading.Event(), threading.Event()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (_Handler,), {"script": self}))
        self._http.handle_error = lambda *_: None
        self.origin = f"http://127.0.0.1:{self._http.server_port}"
        self.url = f"{self.origin}/v1"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()

    def script(self, *steps, then=None):
        """A step is a reply, the text of one, or a function from the request's body to either."""
        self.steps += steps
        self.otherwise = then or self.otherwise

    def results(self, request=-1):
        return [m["content"] for m in self.requests[request]["messages"] if m["role"] == "tool"]

    def sent_calls(self, request=-1):
        return [each for m in self.requests[request]["messages"] for each in m.get("tool_calls", ())]

    def hang(self):
        self.closing.wait(60)

    def close(self):
        self.closing.set()
        self._http.shutdown()
        self._http.server_close()

    def reply_to(self, path, body):
        if path.endswith("/chat/completions") and (fault := history_fault(body["messages"], "/props" in self.routes)):
            self.refusals.append(fault)
            return error(400, fault)
        step = self.steps.pop(0) if self.steps else self.otherwise
        step = step(body) if callable(step) else step
        step = Say(step) if isinstance(step, str) else step
        return step.to(body) if isinstance(step, Say) else step


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        url = urlsplit(self.path)
        route = self.script.routes.get(url.path, error(404, "no such route"))
        self._route(route(dict(parse_qsl(url.query)), self.headers) if callable(route) else route)

    def do_POST(self):
        body, path = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), urlsplit(self.path).path
        if route := self.script.routes.get(path):
            return self._route(route(body, self.headers) if callable(route) else route)
        self.script.requests.append(body)
        self.script.headers.append(self.headers)
        self.script.paths.append(self.path)
        return self._send(self.script.reply_to(path, body))

    def _route(self, reply):
        self._send(reply if isinstance(reply, Raw) else whole(reply))

    def _send(self, reply):
        self.send_response(reply.status)
        for name, value in (reply.headers | {"Transfer-Encoding": "chunked"}).items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(OSError):
            for piece in reply.pieces:
                if callable(piece):
                    piece()
                elif piece:
                    self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
            self.wfile.write(b"0\r\n\r\n")
            return
        self.close_connection = True
        self.script.hung_up.set()

    def log_message(self, *_):
        pass


def drop_connection():
    raise OSError
