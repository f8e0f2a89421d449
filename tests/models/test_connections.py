"""Reaching a model's server over TLS and through proxies. Every one of them is on loopback."""

import base64
import select
import socket
import ssl
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

import pytest
import trustme

from longrein import Agent
from longrein.models import connections

LOGIN = base64.b64encode(b"me:p@ss")


@pytest.fixture
def tls(tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("model.example", "127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    monkeypatch.setattr(connections, "_tls", connections._tls.__wrapped__)
    return context


@pytest.fixture
def relay(server):
    """Starts a server that greets a client in its own way, and passes the rest on to a port. Gives its own."""
    started = []

    def start(greet, port=None):
        class Handler(BaseRequestHandler):
            def handle(self):
                with suppress(OSError), socket.create_connection(("127.0.0.1", port or own_port)) as far:
                    near = greet(self.request, far) or self.request
                    while data := (source := select.select([near, far], [], [])[0][0]).recv(1 << 20):
                        (far if source is near else near).sendall(data)

        started.append(each := ThreadingTCPServer(("127.0.0.1", 0), Handler))
        each.daemon_threads = True
        threading.Thread(target=each.serve_forever, args=[0.01], daemon=True).start()
        return each.server_address[1]

    own_port = int(server.origin.rpartition(":")[2])
    yield start
    for each in started:
        each.shutdown()
        each.server_close()


@pytest.mark.parametrize(
    ("proxy", "scheme"),
    [("http", "http"), ("http", "https"), ("https", "https"), ("socks5", "https"), ("socks5", "http")],
)
def test_a_proxy_carries_the_request(server, relay, tls, monkeypatch, proxy, scheme):
    heard = []

    def greet(near, far):
        near = tls.wrap_socket(near, server_side=True) if proxy == "https" else near
        if proxy == "socks5":
            for reply in (b"\5\2", b"\1\0", b"\5\0\0\1" + bytes(6)):
                heard.append(near.recv(1000))
                near.sendall(reply)
        else:
            heard.append(near.recv(1 << 20))
            near.sendall(b"HTTP/1.1 200 OK\r\n\r\n") if scheme == "https" else far.sendall(heard[-1])
        return near

    secure = relay(lambda near, far: tls.wrap_socket(near, server_side=True)) if scheme == "https" else None
    monkeypatch.setenv("ALL_PROXY", f"{proxy}://me:p%40ss@127.0.0.1:{relay(greet, secure)}")
    server.script("Hello.", "Again.")
    for answer in ("Hello.", "Again."):
        body = b'{"messages": [{"role": "system", "content": "a"}, {"role": "user", "content": "b"}]}'
        with connections.post(f"{scheme}://model.example/v1/chat/completions", {}, body, bool) as reply:
            assert answer.encode() in reply.read()
    assert b"model.example" in b"".join(heard)
    assert (b"p@ss" if proxy == "socks5" else LOGIN) in b"".join(heard)


def test_a_certificate_that_nobody_vouches_for_is_refused(server, relay, tls, monkeypatch):
    port = relay(lambda near, far: tls.wrap_socket(near, server_side=True))
    monkeypatch.setenv("LLM_BASE_URL", f"https://127.0.0.1:{port}/v1")
    monkeypatch.delenv("SSL_CERT_FILE")
    assert "CERTIFICATE_VERIFY_FAILED" in Agent(tools=[]).run("Hi").error
    assert server.requests == []


def test_idle_connections_are_bounded_however_many_servers_are_called():
    pool, lines = connections._Pool(), [connections._Line(socket.socket(), None) for _ in range(100)]
    for number, line in enumerate(lines):
        pool.keep(number, line)
    assert [line.socket.fileno() >= 0 for line in lines] == [False] * 68 + [True] * 32
    for line in lines:
        line.socket.close()


def test_a_kept_connection_that_the_server_closes_as_it_is_taken_is_no_failure():
    listener = socket.create_server(("127.0.0.1", 0))

    def answer_once_on_each():
        for _ in range(2):
            with listener.accept()[0] as line:
                line.recv(9999)
                line.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")
                line.recv(9999)

    threading.Thread(target=answer_once_on_each, daemon=True).start()
    with listener:
        for _ in range(2):
            with connections.post(f"http://127.0.0.1:{listener.getsockname()[1]}/", {}, b"", bool) as response:
                assert response.read() == b"ok"
