"""Tools' names and schemas, rewritten for a provider that takes only a part of what JSON Schema allows."""

import json
from collections.abc import Callable
from typing import Any

from longrein.core.messages import Json
from longrein.models.providers import Provider

_DROPPED_BY_OLLAMA = ("default", "minimum", "maximum", "format", "pattern", "minItems", "maxItems", "maxLength")


def wire_name(name: str, provider: Provider) -> str:
    return f"t{name}"[:64] if provider.tool_dialect == "kimi" and not name[:1].isalpha() else name


def wire_schema(schema: Json, provider: Provider) -> Json:
    rewrite = {"kimi": _for_kimi, "ollama": _for_ollama}.get(provider.tool_dialect)
    rewritten: Json = _throughout(schema, rewrite) if rewrite else schema
    return rewritten


def _throughout(node: Any, rewrite: Callable[[Json], Json]) -> Any:
    if isinstance(node, list):
        return [_throughout(each, rewrite) for each in node]
    if not isinstance(node, dict):
        return node
    out = rewrite(dict(node))
    for key in out.keys() & {"items", "anyOf", "oneOf", "allOf", "additionalProperties"}:
        out[key] = _throughout(out[key], rewrite)
    for key in out.keys() & {"properties", "$defs"}:
        out[key] = {name: _throughout(child, rewrite) for name, child in out[key].items()}
    return out


def _for_kimi(node: Json) -> Json:
    """The schema without what Kimi refuses: `$schema`, tuples, and a type beside `anyOf`."""
    node.pop("$schema", None)
    if positions := node.pop("prefixItems", None) or (isinstance(node.get("items"), list) and node["items"]):
        node["items"] = {"anyOf": positions}
    if "anyOf" in node and (kind := node.pop("type", None)):
        node["anyOf"] = [{"type": kind} | each for each in node["anyOf"] if isinstance(each, dict)]
    return node


def _for_ollama(node: Json) -> Json:
    """The schema with its defaults and ranges in the descriptions, since Ollama drops them."""
    facts = [f"{key}: {json.dumps(node[key], ensure_ascii=False)}" for key in _DROPPED_BY_OLLAMA if key in node]
    if facts:
        node["description"] = f"{node.get('description', '')} ({', '.join(facts)})".strip()
    return node
