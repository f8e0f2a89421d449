"""What real servers send, and what it must mean."""

import json
import re
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted_server import Raw, Say, call, calls, delta, drop_connection, error, event, finished, fragments, sse, whole

from longrein import Agent, Delta, tool
from longrein.core import events as ev
from longrein.core.abort import Abort
from longrein.engine.agent import runner_of


def piece(arguments=None, name=None, **fields):
    return fields | {"function": {"name": name, "arguments": arguments}}


ONE, TWO = '{"expr":"1+1"}', '{"expr":"2+2"}'
BOTH = ["1+1", "2+2"]


FRAGMENTS = {
    "w1-no-index": ([piece('{"expr":', "calc", id="a"), piece('"苏州"}')], ["苏州"]),
    "w2-all-at-index-0": ([piece(ONE, "calc", index=0, id="a"), piece(TWO, "calc", index=0, id="b")], BOTH),
    "w3-empty-id": ([piece("", "calc", index=0, id="a"), piece(ONE, index=0, id="")], ["1+1"]),
    "w6-object": ([piece({"expr": "5-2"}, "calc", index=0, id="a")], ["5-2"]),
    "no-index-or-id": ([piece(ONE, "calc"), piece(TWO, "calc", id="")], BOTH),
    "repeated-id": ([piece(ONE, "calc", index=0, id="a"), piece(TWO, "calc", index=1, id="a")], BOTH),
    "repeated-id-and-index": ([piece(ONE, "calc", index=0, id="a"), piece(TWO, "calc", index=0, id="a")], BOTH),
    "changing-id": ([piece(ONE[:5], "calc", index=0, id="a"), piece(ONE[5:], index=0, id="b")], ["1+1"]),
    "changing-id-with-name": ([piece(p, "calc", index=0, id=p) for p in ("", ONE[:5], ONE[5:])], ["1+1"]),
    "changing-index": ([piece(ONE[:5], "calc", index=0, id="a"), piece(ONE[5:], index=1)], ["1+1"]),
    "index-from-1": ([piece(ONE, "calc", index=1, id="a"), piece(TWO, "calc", index=3, id="b")], BOTH),
    "interleaved": (
        [
            piece("", "calc", index=0, id="a"),
            piece("", "calc", index=1, id="b"),
            piece(TWO, index=1),
            piece(ONE, index=0),
        ],
        BOTH,
    ),
    "interleaved-by-id": (
        [piece("", "calc", id="a"), piece("", "calc", id="b"), piece(ONE, id="a"), piece(TWO, id="b")],
        BOTH,
    ),
    "name-in-pieces": ([piece("", "ca", index=0, id="a"), piece("", "lc", index=0), piece(ONE, index=0)], ["1+1"]),
    "name-last": ([piece(ONE, index=0, id="a"), piece("", "calc", index=0)], ["1+1"]),
    "placeholder-first": ([piece("{}", "calc", index=0, id="a"), piece(ONE, index=0)], ["1+1"]),
    "sent-twice": ([piece(ONE, "calc", index=0, id="a")] * 2, ["1+1"]),
    "cumulative": ([piece(ONE[:n], "calc", index=0, id="a") for n in (3, 9, 99)], ["1+1"]),
    "encoded-twice": ([piece(json.dumps(ONE), "calc", index=0)], ["1+1"]),
    "python-quotes": ([piece("{'expr': '1+1',}", "calc", index=0)], ["1+1"]),
    "bare-keys": ([piece('{expr: "1+1"}', "functions.calc", index=0)], ["1+1"]),
    "empty-tail": ([piece(ONE, "calc", index=0, id="a"), piece("", "", index=1, id="")], ["1+1"]),
}


@pytest.mark.parametrize("case", FRAGMENTS)
def test_odd_fragments_make_the_calls_that_were_meant(agent, server, ran, case):
    pieces, expected = FRAGMENTS[case]
    server.script(fragments(*pieces, finish="stop"), "Done.")
    assert agent.run("Go").status == "ok"
    assert sorted(ran) == [("calc", expr) for expr in expected]
    assert [json.loads(each["function"]["arguments"]) for each in server.sent_calls()] == [
        {"expr": e} for e in expected
    ]


def test_w4_a_missing_or_reused_id_is_made_up_and_a_good_one_kept(agent, server):
    with_id = [fragments(piece(arguments, "calc", index=0, id="a")) for arguments in (ONE, TWO)]
    server.script(*with_id, fragments(piece("{}", "now", index=0)), "Done.")
    agent.run("Go")
    first, *others = [each["id"] for each in server.sent_calls()]
    assert first == "a"
    assert [bool(re.fullmatch("[A-Za-z0-9]{9}", each)) for each in others] == [True, True]


@pytest.mark.parametrize("arguments", [{"arguments": ""}, {"arguments": None}, {"arguments": "null"}, {}])
def test_w5_empty_arguments_are_an_empty_object(agent, server, ran, arguments):
    server.script(fragments({"index": 0, "function": {"name": "now"} | arguments}), "Done.")
    agent.run("Go")
    assert ran == [("now",)]
    assert server.sent_calls()[0]["function"]["arguments"] == "{}"


@pytest.mark.parametrize("finish", ["length", "tool_calls"])
@pytest.mark.parametrize(
    "cut", ['{"path":"n.txt","text":"first ha', '{"path":"n.txt","text":100', '{"path":"n","text":"a}']
)
def test_w7_cut_off_arguments_never_run(agent, server, ran, finish, cut):
    server.script(calls(("now", {}), ("write_file", cut), finish=finish), "Sorry.")
    assert agent.run("Go").status == "ok"
    assert ran == [("now",)]
    assert "cut off" in server.results()[1]


def test_a_call_cut_off_before_its_arguments_does_not_run_without_them(agent, server, ran):
    server.script(calls(("now", ""), finish="length"), "Sorry.")
    agent.run("Go")
    assert ran == []


@pytest.mark.parametrize("arguments", ['{"expr": 3*4}', '{"expr": 1,000}', '{"expr": }'])
def test_mending_never_invents_a_value(agent, server, ran, arguments):
    server.script(calls(("calc", arguments)), "Sorry.")
    agent.run("Go")
    assert ran == []


def test_w8_null_and_empty_choices(agent, server):
    usage = {"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": 2, "prompt_tokens_details": None}}
    server.script(sse({"choices": None}, {"choices": [{"delta": None}]}, delta(content="Hi"), finished(), usage))
    result = agent.run("Go")
    assert result.answer == "Hi"
    assert result.usage.input_tokens == 9
    assert result.usage.output_tokens == 2


BUSY = {"choices": None, "error": {"code": 429, "message": "busy"}}


@pytest.mark.parametrize(
    "reply",
    [
        whole(BUSY),
        whole([BUSY]),
        whole({"error": "busy"}),
        sse(delta(content="The"), BUSY),
        sse(b'event: error\ndata: {"message": "busy"}\n\n'),
        sse({"choices": [{"delta": {}, "finish_reason": "error", "error": {"code": 502, "message": "busy"}}]}),
    ],
)
def test_w9_an_error_inside_a_200_is_retried_and_then_named(agent, server, reply):
    server.script(then=reply)
    result = agent.run("Go")
    assert result.status == "failed"
    assert result.answer == ""
    assert len(server.requests) == 4
    assert "busy" in result.error


def test_a_final_error_inside_a_200_is_not_retried(agent, server):
    server.script(then=whole({"error": {"code": 401, "message": "bad key"}}))
    assert agent.run("Go").status == "failed"
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "ending",
    [
        [],
        [drop_connection],
        [b'data: {"choices":[{"del'],
        [finished("insufficient_system_resource"), "[DONE]"],
        [b"data: {oops\n\n", finished()],
    ],
)
def test_w10_a_stream_that_ends_early_is_no_answer(agent, server, ending):
    broken = sse(delta(content="The total is 12"), *ending)
    server.script(broken, "The total is 1234.", then=broken)
    stream = agent.stream("Go")
    deltas = [item for item in stream if isinstance(item, Delta)]
    assert stream.result.answer == "The total is 1234."
    assert "".join(d.text for d in deltas if d.attempt == deltas[-1].attempt) == "The total is 1234."
    assert agent.run("Again").status == "failed"


@pytest.mark.parametrize("ending", [[finished()], ["[DONE]"], [finished(), drop_connection]])
def test_either_sign_of_an_end_is_enough(agent, server, ending):
    server.script(sse(delta(content="Hi"), *ending))
    result = agent.run("Go")
    assert result.answer == "Hi"
    assert result.usage.estimated is True


def test_a_server_that_keeps_the_stream_open_after_done_is_not_waited_for(agent, server):
    server.script(sse(delta(content="Hi"), finished(), "[DONE]", server.hang))
    assert agent.run("Go").answer == "Hi"
    assert not server.closing.is_set()


@pytest.mark.parametrize("keep_alive", [b": ping\n\n", event(delta()), b"\n"])
def test_w11_keep_alives_do_not_hide_a_stall(make_agent, server, monkeypatch, keep_alive):
    monkeypatch.setenv("LONGREIN_STALL_SECONDS", "1")
    server.script(sse(delta(content="Hm"), *[keep_alive, lambda: server.closing.wait(0.05)] * 1000), "Fine.")
    stream = make_agent().stream("Go")
    assert "stalled" in next(item.error for item in list(stream) if isinstance(item, ev.ModelFailed))
    assert stream.result.answer == "Fine."
    assert server.hung_up.wait(20)


def test_w12_reasoning_is_echoed_also_by_a_new_process_and_after_compaction(make_agent, server):
    server.script(
        calls(("now", {}), extra={"reasoning_content": "查一下"}), Say("Noon.", extra={"reasoning_content": ""})
    )
    make_agent().run("Time?", session="s")
    server.script("Yes.", "Summary.", "Still.")
    agent = make_agent()
    agent.run("Sure? " * 200, session="s")
    assert [m["reasoning_content"] for m in server.requests[2]["messages"] if m["role"] == "assistant"] == [
        "查一下",
        "",
    ]
    runner_of(agent).compact("s", Abort())
    agent.run("Really?", session="s")
    assert all("reasoning_content" in m for m in server.requests[-1]["messages"] if m["role"] == "assistant")


@pytest.mark.parametrize("size", [1, 999])
@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("六乘七。\n</think>\n\n42", "42"),
        ("六乘七。</think>42", "42"),
        ("<think>六乘七</think>\n42", "42"),
        ("\n<think>\n\n</think>\n42", "42"),
        ("答案是 42。结束标签是“</think>”。", None),
        ("R1 用</think>标记思考结束。", None),
        ("Models end thoughts with `</think>` tags.", None),
        ("The </think> tag ends what <think> starts.", None),
        ("```\n<think>\n</think>\n```", None),
    ],
)
def test_w13_think_tags(agent, server, text, answer, size):
    server.script(Say(text, piece=size))
    stream, shown = agent.stream("Go"), ""
    for item in stream:
        if isinstance(item, Delta) and item.kind != "reasoning":
            shown = shown + item.text if item.kind == "text" else ""
            assert not answer or "think>" not in shown
    assert stream.result.answer == shown == (answer or text)


@pytest.mark.parametrize(("finish", "cause"), [("length", "output limit"), ("stop", "reasoned but gave no answer")])
@pytest.mark.parametrize("reply", [{"extra": {"reasoning_content": "先想想"}}, {"text": "<think>先想想"}])
def test_w14_reasoning_alone_is_never_a_success(agent, server, finish, cause, reply):
    server.script(then=Say(finish=finish, **reply))
    result = agent.run("Go")
    assert result.status == "failed"
    assert len(server.requests) == 2
    assert cause in result.error


@pytest.mark.parametrize(("answer", "expected"), [("", [("now",)]), ("No need.", [])])
def test_w15_a_call_in_reasoning_counts_only_when_nothing_else_came(agent, server, ran, answer, expected):
    server.script(Say(answer, extra={"reasoning": "<tool_call>\n<function=now>\n</function>\n</tool_call>"}), "Noon.")
    agent.run("Go")
    assert ran == expected


def test_an_answer_cut_at_the_output_limit_is_continued_once(agent, server):
    server.script(Say("The total is 12", finish="length"), "34.", then=Say("On and on", finish="length"))
    assert agent.run("Go").answer == "The total is 1234."
    server.script(Say("Total: 12", finish="length"), "\n34 remain")
    assert agent.run("Go").answer == "Total: 12\n34 remain"
    result = agent.run("Go")
    assert result.status == "budget"
    assert result.needs_human is True
    assert result.answer == "On and onOn and on"


def test_w23_a_cancel_keeps_what_finished_and_the_session_goes_on(server):
    started = threading.Event()
    tools = [tool(lambda: "a's result", name="a"), tool(lambda: (started.set(), server.hang()), name="b")]
    server.script(calls(("a", {}), ("b", {}), ("a", {})), "好的。")
    agent = Agent(tools=tools)
    stream = agent.stream("Go", session="s")
    assert started.wait(20)
    stream.cancel()
    assert stream.result.status == "cancelled"
    assert agent.run("继续", session="s").status == "ok"
    first, second, third = server.results()
    assert first == "a's result"
    assert "interrupted and its outcome is unknown" in second
    assert third[:7] == "Not run"


def test_w25_a_refused_result_is_not_sent_again_and_can_be_dropped(agent, server, workspace):
    (workspace / "page").write_text("MARKER_X")
    refusal = error(400, "Content Exists Risk", type="invalid_request_error")
    server.script(call("read_file", path="page"), then=lambda body: refusal if "MARKER_X" in str(body) else "Fine.")
    result = agent.run("Read it", session="s")
    assert result.status == "failed"
    assert len(server.requests) == 2
    assert "Content Exists Risk" in result.error
    assert "/drop" in result.error
    assert agent.drop_results("s") == 1
    assert agent.run("Go on", session="s").answer == "Fine."


ODD = "a\u2028b\x85c\x0bd\x00e😀 data: 中\r\nf"


@pytest.mark.parametrize("stream", [True, False])
def test_odd_characters_survive(make_agent, server, ran, stream):
    server.script(call("calc", expr=ODD), ODD)
    assert make_agent(stream=stream).run(ODD).answer == ODD
    assert ran == [("calc", ODD)]
    assert server.requests[0]["messages"][1]["content"] == ODD


def test_halves_of_a_surrogate_pair_are_joined_or_replaced(agent, server):
    halves = [
        f'data: {{"choices":[{{"delta":{{"content":"{text}"}}}}]}}\n\n'.encode()
        for text in (r"a\ud83d", r"\ude00b\ud83d")
    ]
    server.script(sse(*halves, finished()))
    stream = agent.stream("Go \udc80")
    assert "".join(item.text for item in stream if isinstance(item, Delta)) == stream.result.answer == "a😀b\ufffd"


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize("server_streams", [True, False])
def test_a_server_may_ignore_whether_to_stream(make_agent, server, stream, server_streams):
    reply = Say("Hi").to({"stream": server_streams})
    server.script(Raw([b"\n\n", *reply.pieces]))
    assert make_agent(stream=stream).run("Go").answer == "Hi"


def test_a_web_page_is_not_a_model(agent, server):
    server.script(then=Raw([b"<!doctype html><title>Welcome</title>"]))
    assert "does not answer like a model server" in agent.run("Go").error


TEXT_PARTS = ["Hi. ", "中文", "\n", "<", "`", "<think>", "</think>", "<tool_", "[", "{", "😀", "\u2028", " ", "```\n"]
TEXT_PARTS += ['<tool_call>{"name":"calc","arguments":{"expr":"1"}}</tool_call>', "[TOOL_CALLS]now{}"]


def test_how_a_stream_is_chunked_never_changes_what_it_means(make_agent, server):
    agent = make_agent(store=":memory:")

    def meaning(pieces):
        server.steps[:] = [Raw(pieces)]
        server.otherwise = "Done."
        stream, shown = agent.stream("Go"), ""
        items = list(stream)
        reply = next(item for item in items if isinstance(item, ev.ModelReplied))
        for item in items[: items.index(reply)]:
            if isinstance(item, Delta) and item.kind != "reasoning":
                shown = shown + item.text if item.kind == "text" else ""
        assert shown == reply.text.strip()
        return reply.text, reply.reasoning, [(c.name, c.arguments, c.fault) for c in reply.calls], reply.finish

    def split(whole, cuts):
        edges = sorted({cut % (len(whole) + 1) for cut in cuts})
        return [whole[a:b] for a, b in zip([0, *edges], [*edges, None], strict=True)]

    cuts = st.lists(st.integers(0, 10_000), max_size=25)
    texts = st.lists(st.sampled_from(TEXT_PARTS), max_size=8).map("".join)

    @given(texts, st.none() | st.text(max_size=10), cuts, cuts, st.sampled_from([b"\n", b"\r\n", b"\r"]))
    def check(text, expr, text_cuts, byte_cuts, line_end):
        def body(cuts):
            events = [delta(content=part) for part in split(text, cuts)]
            if expr is not None:
                events.append(delta(tool_calls=[piece("", "calc", index=0, id="a")]))
                events += [delta(tool_calls=[piece(p, index=0)]) for p in split(json.dumps({"expr": expr}), cuts)]
            return b"".join(map(event, [*events, finished(), "[DONE]"]))

        assert meaning(split(body(text_cuts).replace(b"\n", line_end), byte_cuts)) == meaning([body([])])

    check()
