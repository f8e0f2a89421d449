"""Reads a server's error: what kind of fault it is, and what to tell the user."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from longrein.core.errors import Fault, ModelError
from longrein.core.messages import Json
from longrein.core.words import say
from longrein.machine import net
from longrein.models.endpoint import Endpoint
from longrein.models.providers import Provider

_OVERFLOW = (
    r"context_length_exceeded|exceeds the context window|maximum context length|prompt is too long"
    r'|input token count.*exceeds the maximum|range of input length should be|exceeded model token limit|"code": "?1261'
    r"|exceed_context_size_error|greater than the context length|loaded with context length of|context_window_exceeded"
    r"|exceeds the available context size|request_too_large|context size has been exceeded|maximum prompt length is"
    r"|longer than the (model's )?context length|exceeded max context length|reduce the length of the messages"
    r"|context window exceeds limit|input is too long|maximum allowed input length"
)
_WINDOW = (
    r'(?:maximum (?:context|prompt) length is|"n_ctx":|tokens >|length should be \[1,|model token limit:?'
    r"|tokens allowed \(|context length of(?: only)?|context length \(|n_ctx:) ?(\d[\d,]{2,})"
)
_NO_MONEY = (
    r"insufficient_quota|credit_balance_exhausted|(spend|usage)_limit_(exceeded|reached)|arrearage|billing_error"
    r'|exceeded_current_quota_error|credit balance is too low|"code": "?1113|insufficient balance'
)
_REFUSED = r'content exists risk|data_?inspection_?failed|content_filter|content_policy|high risk|"code": "?1301'
_PASSING = r"overloaded|rate_limit|server_error|api_error|timeout|unavailable|busy|try again"
_FINAL = r"invalid_request|authentication|permission|not_found|invalid_api_key"

# A server's complaint, and the change that meets it. The retry layer then sends the request again.
_REMEDIES: tuple[tuple[str, Json], ...] = (
    (
        r"does not support tools|enable-auto-tool-choice|requires --jinja|support tool use"
        r"|(tools?|function)( use| call(s|ing))? (is |are )?(not |un)supported",
        {"text_tools": True},
    ),
    (r"must be passed back|reasoning_content is missing|missing .?reasoning_content", {"needs_reasoning": True}),
    (r"reasoning(_content)?\W.*(unsupported|not permitted|not allowed)", {"takes_reasoning": False}),
    (
        r"reasoning_effort.*/v1/responses|only supported in v1/responses|tools.*reasoning_effort.*none",
        {"wire": "responses"},
    ),
    (r"bound to a different conversation", {"binds_thinking": True}),
    (r"enable_thinking.*restricted to true", {"levels": {}, "always_thinks": True}),
    (r"response_format|json.schema|json mode|grammar", {"takes_schema": False, "takes_json_mode": False}),
    (r"not support (enable_)?thinking|reasoning_effort|thinking_budget|chat_template_kwargs", {"levels": {}}),
    (
        r"image_url|multi-?modal|mmproj|vision|images?( input)? (is |are )?not supp|support image"
        r"|unexpected item type in content",
        {"sees": False},
    ),
    (r"eager_input_streaming", {"streams_tool_input": False}),
    (r"return_progress", {"with_stream": {}}),
    (r"stream_options", {"takes_stream_options": False}),
    (r"only supports? stream|enable_thinking.*non-streaming", {"must_stream": True}),
    (r"use .?max_completion_tokens", {"token_field": "max_completion_tokens"}),
    (r"temperature.*(support|allowed|deprecated)|unsupported.*temperature", {"takes_temperature": False}),
    (r"parallel_tool_calls|tool_stream", {"with_tools": {}, "with_streamed_tools": {}}),
)


class ServerError(Exception):
    """An error as the server sent it: with an HTTP status, or inside a 200."""

    def __init__(self, body: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> None:
        self.body = body[0] if isinstance(body, list) and body else body
        self.headers = headers or {}
        self.text = json.dumps(self.body, ensure_ascii=False).lower()
        inner = re.search(r'"(?:code|status)": "?([45]\d\d)\b', self.text)
        self.status = int(inner[1]) if status == 200 and inner else status

    def remedy(self, provider: Provider) -> Json | None:
        for pattern, changes in _REMEDIES:
            is_new = any(getattr(provider, name) != value for name, value in changes.items())
            if is_new and self.status in (400, 404, 422, 500) and re.search(pattern, self.text):
                return changes
        return None

    def explained(self, endpoint: Endpoint, provider: Provider) -> ModelError:
        fault = self._fault(provider)
        status = f"HTTP {self.status}" if self.status != 200 else "an error"
        message = f"{endpoint.name} answered {status}: {self.message(endpoint.key)}. {self._advice(fault, endpoint)}"
        window = re.search(_WINDOW, self.text) if fault == "overflow" else None
        tokens = int(window[1].replace(",", "")) if window else None
        is_throttled = self.status == 429 and fault == "passing"
        return ModelError(
            message.strip(), fault, retry_after=self._retry_after(), window=tokens, is_throttled=is_throttled
        )

    def message(self, key: str) -> str:
        said = self.body
        while isinstance(said, dict):
            said = next((said[name] for name in ("error", "message", "detail", "msg") if said.get(name)), self.text)
        said = str(said)[:4000]
        if said.lstrip().startswith("<"):
            said = re.sub(r"<[^>]*>", " ", said)
        said = said.replace(key, "[redacted]") if len(key) > 3 else said
        return " ".join(said.split())[:300].rstrip(".。") or "no reason given"

    def _fault(self, provider: Provider) -> Fault:
        throttled = provider.throttled and self.status == 429 and re.search(provider.throttled, self.text)
        if self.status in (401, 402) or (re.search(_NO_MONEY, self.text) and not throttled):
            return "account"
        if self.status == 413 or re.search(_OVERFLOW, self.text):
            return "overflow"
        if re.search(_REFUSED, self.text):
            return "refused"
        if told := self.headers.get("x-should-retry"):
            return "passing" if told == "true" else "final"
        if self.status == 200:
            return "final" if re.search(_FINAL, self.text) and not re.search(_PASSING, self.text) else "passing"
        return "passing" if self.status in (408, 409, 429) or (self.status >= 500 and self.status != 501) else "final"

    def _advice(self, fault: Fault, endpoint: Endpoint) -> str:
        if fault == "refused":
            return say("conversation-refused")
        if self.status == 401 or (self.status == 403 and fault != "account"):
            return say("check-key" if endpoint.key else "set-key", endpoint.key_variable)
        if fault == "account":
            return say("out-of-money")
        if self.status in (404, 405):
            return say("check-model-name", net.origin(endpoint.url))
        if 300 <= self.status < 400:
            return f"It redirects to {net.origin(self.headers.get('location', ''))}; set the address to the final one."
        return ""

    def _retry_after(self) -> float | None:
        in_body = re.search(r'"retrydelay": "([\d.]+)s"', self.text)
        after = self.headers.get("retry-after", "") or (in_body[1] if in_body else "")
        for text, scale in ((self.headers.get("retry-after-ms", ""), 1000), (after, 1)):
            if re.fullmatch(r"\d{1,9}(\.\d+)?", text.strip()):
                return float(text) / scale
        if after:
            from email.utils import parsedate_to_datetime

            with suppress(ValueError):
                return max(0.0, parsedate_to_datetime(after).timestamp() - time.time())
        return None
