"""Sends each finished run to an OTLP receiver, by the GenAI conventions."""

import json
import logging
import os
from functools import cache
from typing import Any

from longrein.machine.extras import has_extra, missing
from longrein.store.log import SqlStore
from longrein.store.tracing.spans import Span, trace_of

CONTENT_VARIABLE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
_FINE = ("ok", "approve", "deny", "denied")


def is_wanted() -> bool:
    """Whether the environment asks for traces. A `.env` is not read, since it must not choose where they go."""
    has_address = any(os.environ.get(f"OTEL_EXPORTER_OTLP_{part}ENDPOINT") for part in ("", "TRACES_"))
    return has_address and os.environ.get("OTEL_SDK_DISABLED", "").lower() != "true"


def export(store: SqlStore, run_id: str, is_private: bool) -> None:
    if tracer := _tracer():
        with_content = os.environ.get(CONTENT_VARIABLE, "").lower() in ("true", "span_only") and not is_private
        _emit(tracer, trace_of(store, run_id), None, with_content)


def flush() -> None:
    """Send the spans that are waiting, for a process that ends without Python's own clean-up."""
    if is_wanted() and (tracer := _tracer()):
        tracer.span_processor.force_flush(3000)


@cache
def _tracer() -> Any:
    if not has_extra("otel"):
        logging.getLogger("longrein").warning(missing("otel", "Sending traces"))
        return None
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    resource = Resource.create({"service.name": os.environ.get("OTEL_SERVICE_NAME", "longrein")})
    provider = TracerProvider(resource=resource)
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(timeout=3), schedule_delay_millis=500))
    return provider.get_tracer("longrein")


def _emit(tracer: Any, span: Span, context: Any, with_content: bool) -> None:
    from opentelemetry import trace

    operation = {"run": "invoke_agent", "model": "chat", "tool": "execute_tool"}.get(span.kind)
    name = {"run": "longrein", "model": span.name.partition("/")[2] or span.name}.get(span.kind, span.name)
    attributes = _attributes(span, name) | (_content(span) if with_content else {})
    if operation:
        attributes["gen_ai.operation.name"] = operation
    kind = trace.SpanKind.CLIENT if span.kind == "model" else trace.SpanKind.INTERNAL
    title = f"{operation or span.kind} {name}"
    made = tracer.start_span(title, context, kind, attributes, start_time=int(span.start * 1e9))
    if span.status not in _FINE:  # the status alone, since an error's text can hold content
        made.set_attribute("error.type", span.status)
        made.set_status(trace.StatusCode.ERROR)
    for child in span.children:
        _emit(tracer, child, trace.set_span_in_context(made), with_content)
    made.end(int((span.start + span.seconds) * 1e9))


def _attributes(span: Span, name: str) -> dict[str, Any]:
    found: dict[str, Any] = {}
    if span.kind == "run":
        found = {"agent.name": name, "conversation.id": span.details["session_id"]}
    elif span.kind == "tool":
        found = {"tool.name": name, "tool.call.id": span.details["call_id"]}
    elif span.kind == "model":
        provider = span.name.partition("/")[0] if "/" in span.name else "openai_compatible"
        found = {"request.model": name, "provider.name": provider}
        found |= {"response.finish_reasons": [span.details["finish"]]} if "finish" in span.details else {}
    if usage := span.usage:
        found |= {"usage.input_tokens": usage.input_tokens, "usage.output_tokens": usage.output_tokens}
        found["usage.cache_read.input_tokens"] = usage.cached_tokens
        found["usage.cache_write.input_tokens"] = usage.cache_write_tokens
    own = {"longrein.run.id": span.run_id} | ({} if span.cost is None else {"longrein.cost": span.cost})
    return {f"gen_ai.{key}": value for key, value in found.items()} | own


def _content(span: Span) -> dict[str, str]:
    def message(role: str, key: str) -> object:
        return key in span.details and [{"role": role, "parts": [{"type": "text", "content": span.details[key]}]}]

    found = {
        "input.messages": message("user", "input"),
        "output.messages": message("assistant", "text" if span.kind == "model" else "answer"),
        "tool.call.arguments": span.details.get("arguments"),
        "tool.call.result": span.details.get("result"),
    }
    return {f"gen_ai.{key}": json.dumps(value, ensure_ascii=False) for key, value in found.items() if value}
