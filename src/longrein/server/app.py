"""The Flask application: who may ask, how errors look, and which routes there are."""

import hmac
import re
import secrets
from collections.abc import Sequence
from http import HTTPStatus
from pathlib import Path

from flask import Flask, Response, g, request, send_from_directory
from werkzeug.exceptions import Forbidden, HTTPException, Unauthorized

from longrein.channels.running import Channels
from longrein.core.bugs import report_bug
from longrein.core.errors import (
    ConfigError,
    ConflictError,
    NotFoundError,
    SessionBusyError,
    ShareError,
    StoreError,
    ToolError,
    UndoError,
)
from longrein.core.words import CATALOGUE, say
from longrein.engine.agent import Agent, runner_of
from longrein.engine.runner import Runner
from longrein.machine.settings import Settings
from longrein.server.api import MAX_UPLOAD_BYTES, ErrorReply, Problem, json_response
from longrein.server.openapi import document
from longrein.server.routes import (
    account,
    chat,
    files,
    filing,
    grids,
    history,
    notes,
    previews,
    routines,
    runs,
    sessions,
    settings,
    usage,
)
from longrein.service.service import Service
from longrein.service.settings import TOKEN
from longrein.service.shares import OverloadedError

_PARTS = (sessions, history, runs, files, filing, previews, grids, routines, notes, usage, account, settings, chat)
ROUTES = [route for part in _PARTS for route in part.routes]
WORKERS, QUEUE = 256, 1000
_CONSOLE = Path(__file__).with_name("console")
_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
_STATUSES = (
    (NotFoundError, 404),
    (ConflictError | SessionBusyError | UndoError, 409),
    (OverloadedError, 429),
    (ShareError, 413),
    (ConfigError | ToolError, 400),
    (StoreError, 503),
)
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self' blob:; font-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_NO_RETRY = {"X-Should-Retry": "false"}  # OpenAI's clients would start the run again, and repeat its effects
_MEDIA = {".js": "text/javascript", ".css": "text/css", ".html": "text/html", ".svg": "image/svg+xml"}


def create_app(
    agent: Agent, *, token: str | None = None, hosts: Sequence[str] = (), workers: int = WORKERS, queue: int = QUEUE
) -> Flask:
    """A WSGI application that serves the agent. It takes up the runs that an earlier one left unfinished.

    Args:
        token: By default LONGREIN_TOKEN, or else a new one. It is in `app.config["TOKEN"]`.
        hosts: Names that it is reached by, other than loopback's.
        workers: How many runs go on at once.
        queue: How many more may wait.
    """
    return app_for(runner_of(agent), token, hosts, workers, queue)


def app_for(runner: Runner, token: str | None, hosts: Sequence[str], workers: int, queue: int) -> Flask:
    token = token or Settings.load().text(TOKEN) or secrets.token_urlsafe(24)
    if not re.fullmatch("[!-~]+", token):
        raise ConfigError("The token may hold only letters, digits and ASCII signs, with no space.")
    app, service = Flask("longrein", static_folder=None), Service(runner, workers, queue)
    service.runner.secrets.add(token)
    app.config.update(TOKEN=token, MAX_CONTENT_LENGTH=MAX_UPLOAD_BYTES, PROVIDE_AUTOMATIC_OPTIONS=False)
    app.extensions.update(longrein=service, channels=Channels(service))
    app.url_map.merge_slashes = False
    names = {*_LOOPBACK, *(_without_port(host.lower()) for host in hosts)}

    for route in ROUTES:
        app.add_url_rule(route.path, route.handler.__name__, route.view(), methods=[route.method])

    @app.get("/openapi.json")
    def specification() -> Response:
        return json_response(document(ROUTES))

    @app.get("/")
    @app.get("/console/<path:name>")
    def console(name: str = "index.html") -> Response:
        return send_from_directory(_CONSOLE, name, mimetype=_MEDIA.get(Path(name).suffix))

    @app.get("/console/words.json")
    def catalogue() -> Response:
        return Response(CATALOGUE.read_bytes(), mimetype="application/json")

    @app.get("/console/cards/<kind>.js")
    def card(kind: str) -> Response:
        scripts = {name: script for kit in runner.host.kits for name, script in kit.cards.items()}
        script = Path(scripts[kind]).read_bytes() if kind in scripts else b"export default () => [];"
        return Response(script, mimetype=_MEDIA[".js"])

    @app.before_request
    def admit() -> None:
        """Refuses a page that points its own name at loopback, by Host; any other, by Origin; and a wrong token."""
        host = request.headers.get("Host", "").lower()
        if _without_port(host) not in names and request.path != "/healthz":
            raise Forbidden("The service does not go by that name. Start it with --allow-host NAME.")
        if request.headers.get("Origin", f"http://{host}").lower() not in (f"http://{host}", f"https://{host}"):
            raise Forbidden("Requests from other web pages are refused.")
        g.service = _callers(service, token) if request.path.startswith("/v1/") else service
        if g.service.user and request.path.startswith(settings.OWNERS):
            raise Forbidden(say("owner-only"))
        if g.service.user:
            g.end_request = service.requests.take(g.service.user)

    @app.teardown_request
    def end(_: BaseException | None) -> None:
        g.pop("end_request", bool)()

    @app.after_request
    def harden(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(Exception)
    def explain(error: Exception) -> Response:
        if isinstance(error, HTTPException):
            status, message = error.code or 500, error.description or ""
        elif status := next((code for kind, code in _STATUSES if isinstance(error, kind)), 0):
            message = str(error)
        else:
            report_bug(f"{request.method} {request.path}", error, service.runner.secrets.redact)
            status, message = 500, say("internal-error")
        response = json_response(error_reply(status, service.runner.secrets.redact(message)), status)
        allowed = {"Allow": ", ".join(getattr(error, "valid_methods", None) or ())}
        response.headers.update(
            {401: {"WWW-Authenticate": "Bearer"}, 405: allowed, 429: {"Retry-After": "1"}, 502: _NO_RETRY}.get(
                status, {}
            )
        )
        return response

    return app


def _callers(service: Service, owners_token: str) -> Service:
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        if hmac.compare_digest(given.strip().encode(), owners_token.encode()):
            return service
        if user := service.store.users.with_token(given.strip()):
            return service.for_user(user.name)
    raise Unauthorized(say("send-token"))


def _without_port(host: str) -> str:
    return re.sub(r":\d+$", "", host)


def error_reply(status: int, message: str) -> ErrorReply:
    return ErrorReply(Problem("too_large" if status == 413 else HTTPStatus(status).name.lower(), message))
