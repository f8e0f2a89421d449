"""One Chat Completions server on loopback for every contender. Each run has an address, and a script, of its own."""

import json
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

Json = dict[str, Any]
ANSWER = "The job is finished."
DONE = "data: [DONE]"


class Refusal(NamedTuple):
    status: int
    message: str
    code: str = "invalid_request_error"


Reply = Iterable[str] | Refusal  # the lines of a stream


@dataclass
class Conversation:
    script: Callable[["Conversation"], Reply]
    url: str
    requests: list[Json] = field(default_factory=list)
    served: int = 0  # for a script that counts only some requests

    @property
    def messages(self) -> list[Json]:
        return self.requests[-1]["messages"]

    @property
    def text(self) -> str:
        return json.dumps(self.messages, ensure_ascii=False)

    @property
    def wants_a_final_call(self) -> bool:
        """smolagents takes its answer as a call of this tool."""
        return any(each["function"]["name"] == "final_answer" for each in self.requests[-1].get("tools") or ())

    def answer(self) -> list[str]:
        return calling("final_answer", answer=ANSWER) if self.wants_a_final_call else saying(ANSWER)


def chunk(choices: Any, **more: Any) -> str:
    head = {"id": "reply", "object": "chat.completion.chunk", "created": 1, "model": "scripted"}
    return f"data: {json.dumps(head | {'choices': choices} | more)}"


def delta(finish: str | None = None, **fields: Any) -> str:
    return chunk([{"index": 0, "delta": fields, "finish_reason": finish}])


def streamed(*deltas: Json, finish: str = "stop", prompt_tokens: int = 0) -> list[str]:
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": 9, "total_tokens": prompt_tokens + 9}
    counted = [chunk([], usage=usage)] if prompt_tokens else []
    return [delta(role="assistant"), *(delta(**each) for each in deltas), delta(finish), *counted, DONE]


def pieces(text: str) -> list[str]:
    return [text[start : start + 4] for start in range(0, len(text), 4)]


def saying(text: str, **options: Any) -> list[str]:
    return streamed(*({"content": piece} for piece in pieces(text)), **options)


def fragment(name: str | None, arguments: Any, **fields: Any) -> Json:
    function = {"arguments": arguments} | ({"name": name} if name else {})
    return {"tool_calls": [fields | ({"type": "function"} if name else {}) | {"function": function}]}


def fragments(name: str, index: int = 0, **arguments: Any) -> list[Json]:
    opening = fragment(name, "", index=index, id=f"c{time.monotonic_ns() % 10**8:08}")
    return [opening, *(fragment(None, piece, index=index) for piece in pieces(json.dumps(arguments)))]


def calling(name: str, **arguments: Any) -> list[str]:
    return streamed(*fragments(name, **arguments), finish="tool_calls")


class Server(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.conversations: list[Conversation] = []
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def open(self, script: Callable[[Conversation], Reply]) -> Conversation:
        with self._lock:
            url = f"http://127.0.0.1:{self.server_port}/{len(self.conversations)}/v1"
            self.conversations.append(Conversation(script, url))
            return self.conversations[-1]

    def handle_error(self, request: Any, address: Any) -> None:
        """Contenders crash, and are killed, in the middle of requests."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def do_GET(self) -> None:
        self._refuse(Refusal(404, "Not found"))

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not self.path.startswith("/"):  # it was taken for a proxy
            return self._refuse(Refusal(502, "Bad gateway"))
        conversation = self.server.conversations[int(self.path.split("/")[1])]
        conversation.requests.append(request)
        if isinstance(reply := conversation.script(conversation), Refusal):
            return self._refuse(reply)
        self._head(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        with suppress(OSError):
            for data in _framed(reply):
                self.wfile.write(data)
        return None

    def _refuse(self, refusal: Refusal) -> None:
        body = json.dumps({"error": {"message": refusal.message, "type": refusal.code, "code": refusal.code}}).encode()
        self._head(refusal.status, {"Content-Type": "application/json", "Content-Length": str(len(body))})
        self.wfile.write(body)

    def _head(self, status: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_: Any) -> None:
        pass


def _framed(lines: Iterable[str]) -> Iterator[bytes]:
    for line in lines:
        data = f"{line}\n\n".encode()
        yield b"%x\r\n%s\r\n" % (len(data), data)
    yield b"0\r\n\r\n"
