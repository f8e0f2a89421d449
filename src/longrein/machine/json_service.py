"""One JSON request to an outside service, with failures as plain sentences."""

from collections.abc import Mapping
from typing import Any

from longrein.core.errors import ConfigError, ToolError
from longrein.core.messages import Json
from longrein.core.words import say
from longrein.machine import net


def fetch_json(
    service: str,
    url: str,
    *,
    params: Json | None = None,
    body: Json | None = None,
    key: str = "",
    advice: Mapping[int, str] | None = None,
) -> Json:
    """GET, or POST if there is a body. `advice` says what a status means for this service."""
    import httpx2

    try:
        response = net.client_for(url).request(
            "GET" if body is None else "POST",
            url,
            params=params,
            json=body,
            headers={"Authorization": f"Bearer {key}"} if key else None,
        )
    except ConfigError as error:
        raise ToolError(str(error)) from error
    except httpx2.HTTPError as error:
        what = "did not answer in time" if isinstance(error, httpx2.TimeoutException) else "could not be reached"
        raise ToolError(f"{service} {what} at {net.origin(url)}.") from error
    try:
        reply: Any = response.json()
    except ValueError:
        reply = None
    if not response.is_success:
        reason = (advice or {}).get(response.status_code) or _reason(reply) or response.reason_phrase
        raise ToolError(say("http-error", service, response.status_code, reason.rstrip(".")))
    if not isinstance(reply, dict):
        raise ToolError(f"{service} at {net.origin(url)} did not answer with the JSON that was expected.")
    return reply


def _reason(reply: Any) -> str:
    if isinstance(reply, dict):
        return next(filter(None, (_reason(reply.get(k)) for k in ("reason", "detail", "error", "message", "msg"))), "")
    return " ".join(reply.split())[:200] if isinstance(reply, str) else ""
