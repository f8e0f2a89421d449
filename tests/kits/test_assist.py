"""The compact profile: when it is chosen, and each part of it on and off."""

import json

import pytest
from scripted_server import call, calls

from longrein import Agent, ConfigError, Limits, tool
from longrein.core import events as ev
from longrein.kits.assist.parts import PARTS
from longrein.models.draft import Draft
from longrein.models.size import is_small
from longrein.tools.output import Output


@pytest.fixture
def small(server, monkeypatch, workspace):
    """Makes an agent on a small model, with only the named parts of the help."""
    (workspace / "notes").mkdir()
    files = {
        "notes/party.md": "# 年会安排\nGuests: 214\nCosts are in notes/costs.txt",
        "notes/costs.txt": "Hall: 950",
        "big.log": "ok\n" * 2000,
    }
    for name, text in files.items():
        (workspace / name).write_text(text, "utf-8")

    def make(*parts, **options):
        monkeypatch.setenv("LONGREIN_WITHOUT", ",".join(set(PARTS) - set(parts)))
        return Agent("qwen3:4b", **options)

    return make


def offered(request):
    return [each["function"]["name"] for each in request["tools"]]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        *(
            (name, True)
            for name in (
                "qwen3:8b",
                "Qwen/Qwen2.5-0.5B-Instruct",
                "/m/smollm3-q4_0.gguf",
                "gemma3:270m",
                "gemma-3n-e4b",
            )
        ),
        *(
            (name, False)
            for name in (
                "qwen3-30b-a3b",
                "mixtral-8x7b",
                "gpt-4o-mini",
                "qwen-turbo-1m",
                "test-model",
                "llama-70b-4bit",
            )
        ),
    ],
)
def test_size_by_name(name, expected):
    assert is_small(name) == expected


@pytest.mark.parametrize(
    ("parameters", "setting", "compact"),
    [(3e9, "auto", True), (70e9, "auto", False), (None, "auto", False), (None, "compact", True), (3e9, "full", False)],
)
def test_the_profile_follows_the_server_unless_it_is_set(server, monkeypatch, parameters, setting, compact):
    server.routes["/props"] = {"default_generation_settings": {"n_ctx": 8192}}
    server.routes["/v1/models"] = {"data": [{"id": "served", "meta": {"n_params": parameters}}]}
    monkeypatch.setenv("LONGREIN_PROFILE", setting)
    server.script("Hello.")
    Agent().run("Hi")
    assert (len(offered(server.requests[0])) < 8) == compact


def test_an_unknown_part_is_named(monkeypatch):
    monkeypatch.setenv("LONGREIN_WITHOUT", "magic")
    with pytest.raises(ConfigError, match="magic"):
        Agent("demo")


def test_with_no_part_on_nothing_is_added(small, server):
    server.script(calls(("time_now", {}), ("calculate", {"expression": "77*88"})), "It is 12345 I think.")
    result = small().run("notes/party.md 里有多少人？")
    assert len(result.tool_calls) == 2
    assert result.steps == 2
    assert len(offered(server.requests[0])) == 17
    assert [m["role"] for m in server.requests[1]["messages"]] == ["system", "user", "assistant", "tool", "tool"]
    assert "big.log" not in server.requests[0]["messages"][0]["content"]


@pytest.mark.parametrize(
    ("question", "tools"),
    [
        ("苏州现在冷不冷？", ["calculate", "weather_now"]),
        ("Sum up costs.txt", ["calculate", "files_read"]),
        ("Search the web for tide tables", ["calculate", "web_search"]),
    ],
)
def test_few_tools_are_offered_and_the_rest_stay_reachable(small, server, question, tools):
    server.script(call("time_now"), "Done.", "Again.")
    agent = small("few_tools")
    assert agent.run(question, session="s").tool_calls[0].ok
    assert offered(server.requests[0]) == offered(server.requests[1]) == tools
    assert "time_now" in server.requests[0]["messages"][0]["content"]
    agent.run("Thanks", session="s")
    assert set(offered(server.requests[2])) == {*tools, "time_now"}


def test_the_first_request_stays_small_however_many_tools_and_files(small, server, workspace):
    for number in range(300):
        (workspace / f"report-{number}.txt").write_text("x")
    many = [
        tool(lambda item: 0, name=f"tool_{n}", description="Does one of many dull things. " * 4) for n in range(200)
    ]
    many.append(tool(lambda item: 0, name="stock_level", description="How many are in the warehouse."))
    server.script("None.")
    small(*PARTS, tools=[*many, "files_read", "calculate"]).run("Is the warehouse out of screws?")
    request = server.requests[0]
    assert "stock_level" in offered(request)
    assert len(json.dumps([request["messages"], request["tools"]])) < 3000


def test_file_names_are_listed_with_titles_that_are_not_private(small, server):
    server.script(then="Hello.")
    for private in ([], ["notes"]):
        small("file_names", private=private).run("Hi")
    first, second = (request["messages"][0]["content"] for request in server.requests)
    assert "big.log, notes/costs.txt, notes/party.md (年会安排)" in first
    assert "年会" not in second


@pytest.mark.parametrize(
    ("question", "read"),
    [
        ("看看party.md里写了什么", ["notes/party.md"]),
        ("年会的安排是什么", ["notes/party.md"]),
        ("Read notes/party.md and add up the costs", ["notes/party.md", "notes/costs.txt"]),
        ("What is in absent.csv or /etc/hostname?", ["absent.csv", "/etc/hostname"]),
        ("What failed in big.log?", []),
        ("Write a poem to poem.txt", []),
        ("Is https://a.example/docs/x.html about Node.js, and/or 3.5/2?", []),
    ],
)
def test_a_named_file_is_read_before_the_first_request(small, server, question, read):
    server.script("Done.")
    result = small("prefetch").run(question)
    assert [each.arguments["path"] for each in result.tool_calls] == read
    assert result.steps == 1
    assert len(server.results(0)) == len(read)


def test_prefetch_leaves_a_private_file_to_the_model(small, server):
    server.script("Done.")
    assert small("prefetch", private=["notes"]).run("Read party.md").tool_calls == ()


@pytest.mark.parametrize(("question", "cue"), [("What time is it?", "answer"), ("现在几点？", "用中文")])
def test_the_question_is_restated_after_results(small, server, question, cue):
    server.script(call("time_now"), "中午 noon")
    small("restate", "language").run(question)
    last = server.requests[1]["messages"][-1]["content"]
    assert last.endswith(question)
    assert cue in last


@pytest.mark.parametrize(("expression", "kept"), [("100 * 45", False), ("guests * 37", False), ("37 * 52", True)])
def test_a_calculation_waits_for_the_reads_that_it_needs(small, server, expression, kept):
    server.script(calls(("files_read", {"path": "party.md"}), ("calculate", {"expression": expression})), "Done.")
    result = small("hold_back").run("At 37 each, what do the guests cost? And 37 a week for a year?")
    assert [each.name for each in result.tool_calls] == ["files_read", *["calculate"] * kept]


@pytest.mark.parametrize("repeated", ["", '<tool_call>\n{"name": "calculate", "arguments":'])
def test_a_number_from_nowhere_is_sent_back_with_the_call_begun(small, server, repeated):
    server.routes["/props"] = {"chat_template_caps": {"supports_tool_calls": False}}
    server.script(
        "It is 47,104,201.",
        repeated + ' {"expression": "48213*977"}}',
        "It is 47,104,101.",
    )
    result = small("send_back").run("What is 48213 * 977?")
    assert result.answer == "It is 47,104,101."
    assert result.unsupported == ()
    assert server.requests[1]["messages"][-1] == {
        "role": "assistant",
        "content": '<tool_call>\n{"name": "calculate", "arguments":',
    }
    assert server.requests[2]["messages"][-1]["role"] == "user"


@pytest.mark.parametrize(("limits", "requests"), [(Limits(), 3), (Limits(max_steps=2), 1)])
def test_sending_back_is_bounded_and_then_the_number_is_marked(small, server, limits, requests):
    server.script(then="It is 47,104,201.")
    result = small("send_back", limits=limits).run("What is 48213 * 977?")
    assert result.status == "ok"
    assert result.unsupported == ("47,104,201",)
    assert len(server.requests) == requests


def test_i_cannot_read_files_is_sent_back(small, server):
    server.script("I cannot read files.", call("files_read", path="big.log"), "Nothing failed.")
    assert small("send_back").run("What failed in big.log?").answer == "Nothing failed."


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("你好", "你好！有什么可以帮你？"),
        ("When did the Berlin Wall fall?", "In 1989."),
        ("把“你好世界”翻译成英文", "Hello to the world."),
    ],
)
def test_small_talk_and_general_knowledge_take_one_request(small, server, question, answer):
    server.script(answer)
    result = small(*PARTS).run(question)
    assert result.answer == answer
    assert result.tool_calls == ()
    assert result.unsupported == ()
    assert len(server.requests) == 1


def test_an_answer_in_the_wrong_language_is_asked_for_again_once(small, server):
    server.script("The capital is Paris.", "首都是巴黎。", then="The capital is Paris.")
    agent = small("language")
    assert agent.run("法国的首都是哪里？").answer == "首都是巴黎。"
    assert agent.run("法国的首都是哪里？").steps == 2


def test_a_strong_model_that_takes_over_gets_every_tool(small, server):
    server.script(then=lambda body: "Solved." if body["model"] == "large" else call("time_now", timezone="?"))
    agent = small(*PARTS, escalate_to="large")
    result = agent.run("Go")
    assert [event.compact for event in agent.events(result.session_id) if isinstance(event, ev.Configured)] == [
        True,
        False,
    ]
    assert result.answer == "Solved."
    assert len(offered(server.requests[-1])) == 17


def test_wrong_arithmetic_is_redone_with_the_true_figures_carried_forward(small, server):
    server.script("2466 * 0.85 = 2100.1, and 2100.1 - 60 = 2040.1", "2036.1")
    result = small("send_back").run("What is 85% of 2466, less 60?")
    assert [each.arguments["expression"] for each in result.tool_calls] == ["2466 * 0.85", "2096.1 - 60"]
    assert "2100.1" not in json.dumps(server.requests[1])
    assert result.unsupported == ()
    steps = [e for e in Agent("demo").events(result.session_id) if isinstance(e, ev.ModelReplied) and e.calls]
    assert [step.cost for step in steps] == [0]


@pytest.mark.parametrize(
    ("page", "answer", "is_sent_back"),
    [
        ("Hall: 950\nBand: 430", "It is 950.", True),
        ("Hall: 950\nBand: 430", 'Use {"name": "calculate"} on them.', True),
        ("Hall: 950\nBand: 430", "950 + 430 = 1380", False),
        ("Hall: 950\nTotal: 1380", "It is 1380.", False),
    ],
)
def test_a_total_that_was_not_worked_out_is_sent_back(small, server, workspace, page, answer, is_sent_back):
    (workspace / "notes/costs.txt").write_text(page)
    server.script(answer, call("calculate", expression="950+430"), "1380")
    assert (small("prefetch", "send_back").run("What is the total in costs.txt?").answer == "1380") == is_sent_back


@pytest.mark.parametrize(
    ("question", "gloss"), [("300 元打七五折是多少", "* 0.75"), ("涨了三成", "= 0.3"), ("折叠椅", "")]
)
def test_chinese_rates_are_glossed(small, server, question, gloss):
    server.script(then="好的。")
    small("glosses").run(question)
    sent = server.requests[0]["messages"][-1]["content"]
    assert gloss in sent
    assert (sent != question) == bool(gloss)


def test_the_rows_that_a_request_names_are_pointed_out(small, server, workspace):
    (workspace / "t.csv").write_text("item,team,n\na,red,1\nb,blue,2\nc,red,3\nd,blue,4\n")
    server.script("Done.")
    small("prefetch", "restate", "focus").run("List the red team's rows in t.csv")
    assert "matter:\nitem,team,n\na,red,1\nc,red,3\n\n" in server.requests[0]["messages"][-1]["content"]


@pytest.mark.parametrize(
    ("question", "tool"), [("What failed in big.log?", "files_read"), ("记住我爱喝茶", "memory_save")]
)
def test_the_first_call_is_begun_where_it_is_plain_and_replies_are_capped(small, server, question, tool):
    server.routes["/props"] = {"chat_template_caps": {"supports_tool_calls": False}}
    server.script(then="Hm.")
    small("next_step", "few_tools").run(question)
    assert f'"{tool}"' in server.requests[0]["messages"][-1]["content"]
    assert server.requests[0]["max_tokens"] == 1024


def test_a_sum_is_found_after_other_figures_and_a_line_number_needs_no_receipt(small, server):
    server.script("It is 2647 metres long. 18 trips would be 18 * 2647 = 47546 metres.", "47646, as in line 84.")
    result = small("send_back").run("How far is 18 times 2647 metres?")
    assert [each.arguments for each in result.tool_calls] == [{"expression": "18 * 2647"}]
    assert result.unsupported == ()


def test_an_edit_that_was_only_claimed_is_asked_for(small, server, workspace):
    (workspace / "库存.txt").write_text("螺丝 1", "utf-8")
    server.script("修改完成。", call("files_edit", path="库存.txt", old="1", new="2"))
    assert small("prefetch", "send_back").run("把 库存.txt 里的螺丝改成 2").status == "waiting"


def test_weather_details_are_kept_only_if_the_request_is_about_them(small, server):
    def weather_now():
        facts = {"place": "Oslo", "temperature": 3, "wind_kmh": 9}
        return Output(facts, kind="weather", data=facts)

    server.script(*[call("weather_now"), "Done."] * 2)
    for question in ("How cold is Oslo?", "Is Oslo windy?"):
        small("focus", tools=[weather_now]).run(question)
    assert ["wind" in server.results(index)[0] for index in (1, 3)] == [False, True]


def test_a_guess_that_an_error_quotes_back_is_no_receipt(small, server):
    server.script(
        calls(*(("calculate", {"expression": e}) for e in ("812*77", "812*77 = 61524"))), "61524", then="62524"
    )
    assert small("send_back").run("What is 812*77?").answer == "62524"
    assert server.requests[0]["temperature"] == 0


@pytest.mark.parametrize(("times", "is_circling"), [(2, False), (4, True)])
def test_a_phrase_may_come_twice_before_a_reply_counts_as_circling(times, is_circling):
    phrase = " ".join(map(str, range(1000, 1056)))
    assert Draft(print, text=["-" * 500, *[phrase] * times]).is_circling == is_circling


@pytest.mark.parametrize(
    ("line", "is_cut"), [(lambda n: f"09:{n} ok ping", True), (lambda n: f"saw {chr(97 + n % 26) * n}", False)]
)
def test_the_routine_lines_of_a_log_are_left_out_of_a_first_read(small, server, workspace, line, is_cut):
    lines = [line(number) for number in range(100)]
    lines[40] = "FAILED with E77"
    (workspace / "run.log").write_text("\n".join(lines))
    server.script(*[call("files_read", path="run.log")] * 2, "E77.")
    small("focus").run("What failed in run.log?")
    first, second = (body["messages"][-1]["content"] for body in server.requests[1:])
    assert "41| FAILED with E77" in first and "42| " in first
    assert ("60| " not in first) == is_cut
    assert ("93 routine lines" in first) == is_cut
    assert "60| " in second


@pytest.mark.parametrize(
    ("question", "is_in_prose"),
    [
        ("A hall has 14 rows of 23 seats. How many seats are left if 41 are taken?", True),
        ("礼堂有 14 排，每排 23 个座位。坐了 41 人，还剩多少个？", True),
        ("How much is 14 * 23 - 41?", False),
        ("Rows 14 and 23 are in seats.txt. How many are left?", False),
    ],
)
def test_a_word_problem_is_worked_through_in_prose_and_its_sums_are_checked(small, server, question, is_in_prose):
    server.script("14 * 23 - 41 = 291", "281")
    result = small("word_problems", "send_back", tools=["calculate"]).run(question)
    assert ("tools" not in server.requests[0]) == is_in_prose
    assert result.answer == "281"
    assert [each.arguments for each in result.tool_calls] == [{"expression": "14 * 23 - 41"}]


def test_algebra_that_no_sum_can_check_is_marked_and_not_sent_back(small, server):
    server.script("51 = 3N + 21, so N = 10, and in 7 years 17.")
    result = small("word_problems", "send_back", tools=["calculate"]).run("Al is 44. How old is he in 7 years, over 3?")
    assert result.steps == 1
    assert "21" in result.unsupported
