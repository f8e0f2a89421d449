"""Asks a self-hosted server what it is, and what it is running. Every question is a GET, and may go unanswered."""

import time
from contextlib import suppress
from urllib.parse import quote

from msgspec import Struct

from longrein.core.errors import ConfigError
from longrein.core.messages import Json
from longrein.machine import net
from longrein.machine.json_parts import count, items, part
from longrein.models.endpoint import Endpoint

PROBE_SECONDS = 3
_PAUSES = (0.0, 0.3)
_PASSING = (408, 429, 500, 502, 504)


class Findings(Struct, frozen=True):
    server: str = ""  # a provider's name
    window: int | None = None
    text_tools: bool = False
    models: tuple[str, ...] = ()
    file: str = ""  # of the model, which may say more of its size than the name that it is served under
    billions: float | None = None  # of parameters
    sees: bool | None = None
    thinks: bool | None = None
    has_think_tag: bool = False  # in llama.cpp's template, so that a thought can be opened and closed for the model
    settled: bool = True  # False while the server is down or loading: worth asking again


class _UnavailableError(Exception):
    pass


def probe(endpoint: Endpoint) -> Findings:
    try:
        return _ollama(endpoint) if endpoint.provider.name == "ollama" else _by_model_list(endpoint)
    except _UnavailableError:
        return Findings(settled=False)


def _by_model_list(endpoint: Endpoint) -> Findings:
    props = _get(endpoint, "/props") if endpoint.provider.name in ("", "llamacpp") else {}
    listed = items(_get(endpoint, "/models"), "data")
    if props.keys() & {"default_generation_settings", "chat_template_caps", "role"}:
        return _llamacpp(endpoint, props, listed)
    entry = _entry(listed, endpoint.model, "id")
    names = tuple(str(each.get("id")) for each in listed)
    namespace = ["library", *str(entry.get("id")).split("/")][-2]
    if entry.get("owned_by") == namespace and (namespace == "library" or _get(endpoint, "/api/tags")):
        return _ollama(endpoint, names)
    if endpoint.provider.name == "lmstudio" or entry.get("owned_by") == "organization_owner":
        return _lmstudio(endpoint, names)
    window = count(entry, "max_model_len", "context_length", "context_window") or count(part(entry, "meta"), "n_ctx")
    takes = part(entry, "architecture").get("input_modalities")
    sees = "image" in takes if isinstance(takes, list) else None
    return Findings("vllm" if entry.get("owned_by") == "vllm" else "", window or None, models=names, sees=sees)


def _llamacpp(endpoint: Endpoint, props: Json, listed: list[Json]) -> Findings:
    """Asks llama.cpp about the model. A router has its properties only once it is loaded, and needs its name."""
    entry, names = _entry(listed, endpoint.model, "id") or _entry(listed, "", "id"), tuple[str, ...]()
    if is_router := props.get("role") == "router":
        names = tuple(str(each.get("id")) for each in listed)
        try:
            props = _get(endpoint, f"/props?model={quote(str(entry['id']), safe='')}") if entry else {}
        except _UnavailableError:
            props = {}
    return Findings(
        "llamacpp",
        window=count(part(props, "default_generation_settings"), "n_ctx") or None,
        text_tools=part(props, "chat_template_caps").get("supports_tool_calls") is False,
        models=names,
        file=str(props.get("model_path") or ""),
        billions=count(part(entry, "meta"), "n_params") / 1e9 or None,
        sees=bool(part(props, "modalities").get("vision")) if props else None,
        has_think_tag="<think>" in str(props.get("chat_template")),
        settled=bool(props) or not (is_router and entry),
    )


def _lmstudio(endpoint: Endpoint, names: tuple[str, ...]) -> Findings:
    if entry := _entry(items(_get(endpoint, "/api/v1/models").get("models")), endpoint.model, "key"):
        loaded = next(iter(items(entry.get("loaded_instances"))), {})
        window, sees = count(part(loaded, "config"), "context_length"), bool(part(entry, "capabilities").get("vision"))
    else:  # before 0.4
        entry = _entry(items(_get(endpoint, "/api/v0/models"), "data"), endpoint.model, "id")
        window, sees = count(entry, "loaded_context_length"), entry.get("type") != "llm"
    size = str(entry.get("params_string") or "")
    return Findings("lmstudio", window or None, models=names, file=size, sees=sees, settled=bool(window) or not entry)


def _ollama(endpoint: Endpoint, names: tuple[str, ...] = ()) -> Findings:
    """Ask Ollama about the model. Its window is known only once it is loaded, which the first request brings about."""
    running, pulled = _get(endpoint, "/api/ps"), items(_get(endpoint, "/api/tags").get("models"))
    loaded, entry = _entry(items(running.get("models")), endpoint.model, "name"), _entry(pulled, endpoint.model, "name")
    can = entry.get("capabilities") if isinstance(entry.get("capabilities"), list) else None
    return Findings(
        "ollama",
        window=count(loaded, "context_length") or None,
        text_tools=can is not None and "tools" not in can,
        models=names or tuple(str(each.get("name")) for each in pulled),
        file=str(part(entry or loaded, "details").get("parameter_size") or ""),
        sees="vision" in can if can else None,
        thinks="thinking" in can if can else None,
        settled=bool(loaded) or not running,
    )


def _entry(entries: list[Json], model: str, key: str) -> Json:
    fitting = [entry for entry in entries if entry.get(key) in (model, f"{model}:latest") or not model]
    return fitting[0] if len(fitting) == 1 else {}


def _get(endpoint: Endpoint, path: str) -> Json:
    """The JSON object at `path`, or an empty one. All but the list of models lie outside the API's /v1."""
    import httpx2

    url = (endpoint.url if path == "/models" else endpoint.url.removesuffix("/v1")) + path
    headers = {"Authorization": f"Bearer {endpoint.key}"} if endpoint.key else {}
    headers |= {name.title(): value for name, value in endpoint.options.headers.items()}
    for pause in (*_PAUSES, None):  # one failure does not show that a server has nothing to tell
        try:
            response = net.client_for(url).get(url, headers=headers, timeout=PROBE_SECONDS)
        except (httpx2.ConnectError, httpx2.ConnectTimeout, ConfigError) as error:
            raise _UnavailableError from error
        except Exception as error:  # the request that follows will name what is wrong
            if isinstance(error, httpx2.TimeoutException) and net.is_loopback(url):  # busy, and worth asking later
                raise _UnavailableError from error
            if pause is None or (isinstance(error, httpx2.TimeoutException) and pause):
                return {}
        else:
            if response.status_code == 503:
                raise _UnavailableError
            if pause is None or response.status_code not in _PASSING:
                break
        time.sleep(pause)
    with suppress(ValueError):
        return part(response.json()) if response.is_success else {}
    return {}
