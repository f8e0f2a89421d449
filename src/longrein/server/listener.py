"""Runs the application on waitress, until a signal stops it."""

import logging
import socket
import threading
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

import msgspec
from flask import Flask
from waitress.channel import HTTPChannel
from waitress.server import create_server
from waitress.task import ErrorTask

from longrein.core.errors import ConfigError
from longrein.core.words import say
from longrein.machine.system import system
from longrein.server.api import MAX_UPLOAD_BYTES
from longrein.server.app import error_reply
from longrein.service.service import STREAMS
from longrein.service.signals import StopSignal

_SPARE_THREADS = 32  # so that other requests are answered while every stream is in use


def serve(app: Flask, host: str = "127.0.0.1", port: int = 8080, ready: Callable[[str], None] = lambda _: None) -> None:
    """Serve until SIGTERM or Ctrl-C. `ready` is given the console's link. Call it from the main thread."""
    system.allow_many_connections()
    logging.getLogger("waitress").setLevel(logging.ERROR)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        raise ConfigError(say("cannot-listen", host, port, error.strerror)) from error
    server: Any = create_server(
        app,
        sockets=[listener],
        threads=STREAMS + _SPARE_THREADS,
        connection_limit=4 * STREAMS,
        asyncore_use_poll=True,
        channel_request_lookahead=1,  # which lets a stream see that its reader has gone
        max_request_body_size=MAX_UPLOAD_BYTES + 1,
        max_request_header_size=65_536,
        ident="longrein",
    )
    server.channel_class = type("Channel", (HTTPChannel,), {"error_task_class": _JsonErrorTask})
    stopped = StopSignal()
    threading.Thread(target=server.run, daemon=True).start()
    shown = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
    ready(f"http://{shown}:{listener.getsockname()[1]}/#token={quote(app.config['TOKEN'], '')}")
    stopped.wait()
    server.accepting = False
    app.extensions["longrein"].stop()


class _JsonErrorTask(ErrorTask):
    """Answers in JSON the requests that waitress refuses before the application sees them."""

    def execute(self) -> None:
        error: Any = getattr(self.request, "error", None)
        message = f"A body may have {MAX_UPLOAD_BYTES // 10**6} MB." if error.code == 413 else str(error.body)
        body = msgspec.json.encode(error_reply(error.code, message))
        self.status, self.content_length, self.close_on_finish = f"{error.code} {error.reason}", len(body), True
        self.response_headers = [("Content-Type", "application/json"), ("Connection", "close")]
        self.write(body)
