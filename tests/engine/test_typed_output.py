"""A type or a JSON Schema holds wherever a run begins or goes on."""

import json
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Annotated, Literal

import pydantic
import pytest
from scripted_server import call as served_call

from longrein import Agent, ConfigError, RunError, tool
from longrein.testing import ScriptedModel, call
from longrein.tools.given_schema import checked_schema
from longrein.workflows import Flow, ask

SCHEMA = {"type": "object", "properties": {"units": {"type": "integer"}}, "required": ["units"]}


@dataclass
class Order:
    units: int
    price: Decimal = Decimal("0.10")


@tool(approval=True)
def ship():
    return "shipped"


def test_the_agents_type_is_each_runs_unless_it_gives_another():
    agent = Agent(ScriptedModel('{"units": "3"}', "[1]", "Plain.", '{"units": 4}'), tools=[], output=Order)
    first = agent.run("Go")
    assert (first.output, first.to_dict()["output"]) == (Order(3), {"units": 3, "price": "0.10"})
    assert agent.run("Go", output=list[int]).output == [1]
    assert agent.run("Go", output=str).answer == "Plain."
    assert agent.run("Go", output=SCHEMA).output == {"units": 4}
    assert agent.resume(first.run_id).output == Order(3)
    with pytest.raises(ConfigError, match="another type"):
        agent.resume(first.run_id, output=int)


@pytest.mark.parametrize(("given", "output"), [(None, Order(3)), (SCHEMA, {"units": 3}), (str, None)])
def test_another_process_goes_on_with_the_type_that_the_run_began_with(given, output):
    waiting = Agent(ScriptedModel(call("ship")), tools=[ship], output=Order).run("Go", output=given)
    with pytest.raises(RunError, match=r"status waiting.*ship") as raised:
        waiting.raise_for_status()
    assert raised.value.result is waiting
    later = Agent(ScriptedModel('{"units": 3}'), tools=[ship], output=Order)
    assert later.decide(waiting.approvals[0].id, "approve").raise_for_status().output == output


def test_a_typed_sub_agent_gives_clean_json_and_a_copy_of_the_agent_gives_text():
    counter = Agent(ScriptedModel("Some.", 'Sure: ```{"units": "2",}```'), tools=[]).as_tool(
        "count", "C.", output=Order
    )
    model = ScriptedModel(call("count", task="Count"), call("delegate", task="Say"), "Words.", '{"units": 2}')
    assert Agent(model, tools=[counter, "delegate"], output=Order).run("Go").output == Order(2)
    results = [each.text for each in model.requests[-1].messages if each.role == "tool"]
    assert results == ['{"units":2,"price":"0.10"}', "Words."]


class Aliased(pydantic.BaseModel):
    total: Decimal = pydantic.Field(alias="总额")


def hinted(flow: Flow, text: str) -> Aliased:
    return Aliased(总额="12345678901234567890.50")


def test_a_workflow_that_has_ended_gives_what_it_returned():
    agent = Agent(ScriptedModel(), tools=[], workflow=hinted)
    first = agent.run("Go")
    assert agent.resume(first.run_id).output == first.output == hinted(None, "")
    unhinted = Agent(ScriptedModel(), tools=[], workflow=lambda flow, text: None)
    assert unhinted.resume(first.run_id).output == {"总额": "12345678901234567890.50"}
    assert unhinted.resume(first.run_id, output=Aliased).output == first.output


def test_what_a_workflow_returns_is_fitted_to_the_runs_type():
    def run(workflow, *replies):
        return Agent(ScriptedModel(*replies), tools=[], workflow=workflow, output=Order).run("Go")

    assert run(lambda flow, text: {"units": 1}).output == Order(1)
    assert run(ask("Count:"), "Seven of them.", '{"units": 7}').output == Order(7)
    assert "does not fit" in run(lambda flow, text: [1]).error


def test_another_agent_takes_a_step_with_its_own_type():
    other = Agent(ScriptedModel('{"units": 5}'), tools=[], output=Order)
    assert Agent(ScriptedModel(), tools=[], workflow=ask("Count:", agent=other)).run("Go").output == Order(5)


def test_a_pipe_gets_the_json_alone_or_nothing(cli, server, workspace):
    (workspace / "schema.json").write_text(json.dumps(SCHEMA | {"title": "数量"}, ensure_ascii=False), "utf-16")
    server.script('Of course!\n```json\n{"units": "1,200"}\n```', "No.", "No.", "No.")
    assert cli("--schema", "schema.json", "How many?").out == '{"units": 1200}\n'
    failed = cli("--schema", "schema.json", "How many?")
    assert (failed.code, failed.out) == (1, "")
    server.script(served_call("calculate", expression="1+1"), "About two.", '{"units": 2}')
    assert cli("--schema", "schema.json", "--max-steps", "1", "How many?").out == ""
    assert cli("--schema", "schema.json", "--json", "How many?").json()["output"] == {"units": 2}


def doubling(depth):
    steps = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(depth)}
    return {"$ref": "#/$defs/d0", "$defs": steps | {f"d{depth}": {}}}


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ({"type": "thing"}, "not valid JSON Schema"),
        ({"properties": {"a": {"$ref": "http://127.0.0.1:9/a.json"}}}, "Only a place in it"),
        ({"$ref": "#/$defs/absent"}, "Only a place in it"),
        (doubling(40), "over 20,000 parts"),
        ({"properties": {"enum": {"pattern": "(a+)+$"}}}, "Only the owner"),
        ({"items": {"$ref": "#"}}, "Only the owner"),
        ({"dependencies": {"default": {"pattern": "a"}}}, "Only the owner"),
        ({"$schema": 5}, "not valid JSON Schema"),
    ],
)
def test_a_schema_that_cannot_be_checked_safely_is_refused(schema, cause):
    with pytest.raises(ConfigError, match=cause):
        checked_schema(schema, is_trusted=False)


def test_a_schema_may_name_its_fields_as_keywords_and_hold_itself():
    assert checked_schema({"properties": {"pattern": {}, "$ref": {}}, "default": {"$ref": "x"}}, is_trusted=False)
    tree = {"type": "object", "properties": {"kids": {"type": "array", "items": {"$ref": "#"}}}, "required": ["kids"]}
    model = ScriptedModel('{"kids": [{}]}', '{"kids": [{"kids": []}]}')
    assert Agent(model, tools=[], output=tree).run("Go").output == {"kids": [{"kids": []}]}


@dataclass
class Claim:
    fraud: bool = False
    version: str = ""


class Quantity(pydantic.BaseModel):
    kind: Literal["quantity"]
    value: int


class Code(pydantic.BaseModel, strict=True):
    kind: Literal["code"]
    value: str
    day: date | None = None


@pytest.mark.parametrize(
    ("kind", "answer", "output"),
    [
        (Claim, 'The record {"id": 17, "name": "Ann Smith"} is bad: {"fraud": true}', Claim(True)),
        (Claim, '{"version": 1.10}', Claim(version="1.10")),
        (list[Order], '[{"units": 1, "price": 12345678901234567.89}]', [Order(1, Decimal("12345678901234567.89"))]),
        (Aliased, '{"总额": 12345678901234567890.50}', hinted(None, "")),
        (Quantity | Code, '{"kind": "code", "value": "007"}', Code(kind="code", value="007")),
        (Quantity | Code, '{"kind": "quantity", "value": "7"}', Quantity(kind="quantity", value=7)),
        (
            Code,
            '{"kind": "code", "value": "a", "day": "2027-01-02"}',
            Code(kind="code", value="a", day=date(2027, 1, 2)),
        ),
        (Literal["a", "b"] | None, "b", "b"),
        (str, " Plain. ", "Plain."),
        ({"type": "number", "multipleOf": 0.01}, "19.99", 19.99),
        ({"type": "string", "pattern": r"^\p{Han}+$"}, '"汉字"', "汉字"),
    ],
)
def test_an_answer_is_read_as_it_was_meant(kind, answer, output):
    assert Agent(ScriptedModel(answer), tools=[]).run("Go", output=kind).raise_for_status().output == output


@pytest.mark.parametrize(
    ("kind", "answer"), [(list[int], "[3] (see [10, 11])"), ({"type": "string", "format": "date"}, "next Tuesday")]
)
def test_an_answer_that_is_in_doubt_goes_back(kind, answer):
    assert "does not fit" in Agent(ScriptedModel(*[answer] * 3), tools=[]).run("Go", output=kind).error


def test_a_workflows_value_is_not_validated_twice():
    class Price(pydantic.BaseModel):
        cents: Annotated[int, pydantic.AfterValidator(lambda dollars: dollars * 100)]

    agent = Agent(ScriptedModel('{"cents": 2}'), tools=[], output=Price, workflow=ask("Price:", output=Price))
    result = agent.run("Go")
    assert (result.output.cents, agent.resume(result.run_id).output) == (200, {"cents": 200})
    agent = Agent("demo", output=int | None, workflow=lambda flow, text: None)
    assert agent.resume(agent.run("Go").run_id).raise_for_status().output is None
