"""The OpenAPI document, from the routes' own types."""

import inspect
import re
from collections.abc import Sequence
from http import HTTPStatus
from typing import Any

import msgspec

from longrein import __version__
from longrein.core.messages import Json
from longrein.server.api import ErrorReply, Route

_OF_ANY_ROUTE = (400, 401, 403, 429, 503)
_BYTES = {"type": "string", "format": "binary"}


def document(routes: Sequence[Route]) -> Json:
    components: Json = {}

    def schema(kind: Any) -> Json:
        if kind is bytes:
            return _BYTES
        (found,), defined = msgspec.json.schema_components([kind], ref_template="#/components/schemas/{name}")
        components.update(defined)
        return found

    def as_json(kind: Any) -> Json:
        return {"application/json": {"schema": schema(kind)}}

    paths: dict[str, Json] = {}
    for route in routes:
        in_path = re.findall(r"(\w+)>", route.path)
        parameters = [
            {"name": p.name, "in": "path" if p.name in in_path else "query", "required": p.name in in_path}
            | {"schema": schema(p.annotation)}
            for p in route.parameters
            if p.name != "body"
        ]
        parameters += [{"name": name, "in": "header", "schema": {"type": "string"}} for name in route.headers]
        content = {media: {"schema": schema(kind)} for media, kind in route.content.items()}
        replies = {route.status: content or as_json(inspect.signature(route.handler).return_annotation)}
        replies |= dict.fromkeys((*_OF_ANY_ROUTE, *route.errors), as_json(ErrorReply))
        if in_path:
            replies[404] = as_json(ErrorReply)
        operation: Json = {"operationId": route.handler.__name__, "summary": inspect.getdoc(route.handler)}
        operation["parameters"] = parameters
        if body := next((p.annotation for p in route.parameters if p.name == "body"), None):
            is_needed = any(field.required for field in msgspec.structs.fields(body))
            operation["requestBody"] = {"required": is_needed, "content": as_json(body)}
            replies[413] = as_json(ErrorReply)
        if route.takes_bytes:
            operation["requestBody"] = {"content": {"application/octet-stream": {"schema": _BYTES}}}
        operation["responses"] = {
            str(code): {"description": HTTPStatus(code).phrase, "content": each}
            for code, each in sorted(replies.items())
        }
        if not route.path.startswith("/v1/"):
            operation["security"] = []
        paths.setdefault(re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", route.path), {})[route.method.lower()] = operation
    return {
        "openapi": "3.1.0",
        "info": {"title": "Longrein", "version": __version__},
        "paths": paths,
        "security": [{"token": []}],
        "components": {"schemas": components, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }
