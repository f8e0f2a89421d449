import gzip
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from msgspec.structs import replace
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from scripted_server import call, calls, error

from longrein import Middleware
from longrein.core.messages import Message


def outline(span):
    return [span["kind"], span["status"], *map(outline, span["children"])]


def test_a_trace_has_retries_repairs_approvals_and_children(acting, cli):
    steps = (error(503), calls(("calculate", "{'expression': '1+1',}")), call("delegate", task="Help"))
    agent, result = acting(*steps, call("python_run", code="open('a.py', 'w')"), "Helped.")
    agent.decide(result.approvals[0].id, "deny")
    trace, model = cli("trace", "--json").json(), ["model", "ok"]
    assert outline(trace) == [
        *("run", "ok", ["model", "retried"], [*model, ["repair", "ok"]], ["tool", "ok"], model),
        *(["tool", "ok", ["run", "ok", model, ["approval", "deny"], ["tool", "denied"], model]], model),
    ]
    assert trace["usage"]["input_tokens"] == 500
    assert "│ └ run " in cli("trace").out


def test_the_request_of_any_step_is_what_the_model_got(acting, server, cli):
    class Adds(Middleware):
        def on_model(self, request, run, proceed):
            extra = [Message("user", "Be kind.")] * (len(request.messages) > 1)
            return proceed(replace(request, instructions="Mine.", messages=[*request.messages, *extra]))

    acting(call("calculate", expression="1+1"), middleware=[Adds()])
    asked = [span["seq"] for span in cli("trace", "--json").json()["children"] if span["kind"] == "model"]
    for seq, got in zip(asked, server.requests, strict=True):
        sent = cli("trace", "--request", str(seq)).json()
        assert [sent["instructions"], *(m["text"] for m in sent["messages"])] == [m["content"] for m in got["messages"]]
        assert [each["name"] for each in sent["tools"]] == [each["function"]["name"] for each in got["tools"]]
    assert cli("trace", "--request", "1").code == 2


@pytest.mark.parametrize("with_content", [False, True])
def test_spans_reach_an_otlp_receiver(cli, server, with_content):
    bodies = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            bodies.append(gzip.decompress(body) if self.headers["Content-Encoding"] == "gzip" else body)
            self.send_response(200)
            self.end_headers()

    server.script(call("files_read", path="MARKER"), "MARKER")
    with HTTPServer(("127.0.0.1", 0), Receiver) as receiver:
        threading.Thread(target=receiver.serve_forever, args=(0.01,), daemon=True).start()
        env = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{receiver.server_port}"}
        cli("MARKER", env=env | {"OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": str(with_content)})
        receiver.shutdown()
    batches = (ExportTraceServiceRequest.FromString(body).resource_spans[0].scope_spans[0] for body in bodies)
    *children, root = [span for batch in batches for span in batch.spans]
    assert [span.name for span in (root, *children)] == [
        *("invoke_agent longrein", "chat test-model", "execute_tool files_read", "chat test-model")
    ]
    assert {span.parent_span_id for span in children} == {root.span_id}
    assert {each.key: each.value.int_value for each in children[0].attributes}["gen_ai.usage.input_tokens"] == 100
    assert children[1].status.code == 2
    assert (b"MARKER" in b"".join(bodies)) == with_content
