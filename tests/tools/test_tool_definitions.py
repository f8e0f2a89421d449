"""From a function to a schema, and from a model's arguments back to Python values."""

import datetime
import enum
import functools
import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import pydantic
import pytest

from longrein import ConfigError, ToolError, tool
from longrein.tools.execution import execute
from longrein.tools.output import for_the_model


class Speed(enum.Enum):
    SLOW = "slow"
    FAST = "fast"


@dataclass
class Line:
    title: Annotated[str, "What it is"]
    count: int = 1


class Address(pydantic.BaseModel):
    city: str = pydantic.Field(description="Its city")
    floor: int = pydantic.Field(0, ge=0)


@tool
def order(
    lines: list[Line],
    to: Address,
    speed: Speed = Speed.SLOW,
    wrap: Literal["none", "gift"] = "none",
    note: Annotated[str | None, "For the driver"] = None,
    on: datetime.date | None = None,
):
    """Place an order.

    Args:
        lines: What to send.
    """
    return lines, to, speed, wrap, note, on


def use(tool, **arguments):
    return execute(tool, tool.checked(arguments), 20)


def test_the_schema_comes_from_hints_and_the_docstring():
    schema = order.spec.parameters
    fields = schema["properties"]
    assert order.spec.description == "Place an order."
    assert schema["required"] == ["lines", "to"]
    assert fields["lines"]["description"] == "What to send."
    assert fields["lines"]["items"]["properties"]["title"] == {"type": "string", "description": "What it is"}
    assert fields["to"]["properties"]["city"] == {"type": "string", "description": "Its city"}
    assert fields["speed"] == {"type": "string", "enum": ["fast", "slow"], "default": "slow"}
    assert fields["note"]["description"] == "For the driver"
    assert "$ref" not in json.dumps(schema)


@pytest.mark.parametrize("section", [":param n: How many.", "Parameters\n----------\nn : int\n    How many."])
def test_other_docstring_styles(section):
    def count(n: int): ...

    count.__doc__ = f"Count.\n\n{section}"
    assert tool(count).spec.parameters["properties"]["n"]["description"] == "How many."


def test_arguments_arrive_as_the_declared_types():
    given = {
        "lines": {"title": 7, "count": "5"},
        "to": '{"city": "苏州"}',
        "Speed": "FAST",
        "wrap": None,
        "on": "2026-03-05",
    }
    assert use(order, **given) == (
        [Line("7", 5)],
        Address(city="苏州"),
        Speed.FAST,
        "none",
        None,
        datetime.date(2026, 3, 5),
    )


@pytest.mark.parametrize(
    ("hint", "given", "value"),
    [
        *((int, text, 5) for text in ("5", " 5 ", "5.0", 5.0, "５")),
        (int, "110101199003077777", 110101199003077777),
        (float, "1,234.5", 1234.5),
        (bool, "False", False),
        (str, "007", "007"),
        (str | None, "null", "null"),
        (int | None, "null", None),
        (int | str, "5", "5"),
        (list[int], "[1, '2']", [1, 2]),
        (tuple[int, str], ["1", 2], (1, "2")),
        (dict[str, float], {"a": "1"}, {"a": 1.0}),
        (Path, "a/b", Path("a/b")),
    ],
)
def test_forgiving_where_the_meaning_is_plain(hint, given, value):
    def echo(x: hint):
        return x

    assert use(tool(echo), x=given) == value


@pytest.mark.parametrize(
    ("hint", "given"),
    [(int, "5.5"), (int, True), (int, "five"), (float, "1,5"), (float, "nan"), (bool, "maybe"), (str, None)],
)
def test_strict_where_it_is_not(hint, given):
    def echo(x: hint): ...

    with pytest.raises(ToolError, match="x: "):
        tool(echo).checked({"x": given})


def test_every_fault_is_named_at_once():
    with pytest.raises(ToolError) as raised:
        order.checked({"to": {"city": "x", "floor": -1}, "speed": "warp"})
    for told in (
        "lines is missing",
        "floor Input should be greater",
        "choose from ['fast', 'slow']",
        "order(lines: [{",
    ):
        assert told in str(raised.value)


def test_an_explicit_schema_is_offered_and_enforced():
    schema = {"type": "object", "properties": {"n": {"type": "integer", "maximum": 9}}, "required": ["n"]}
    double = tool(lambda **given: given["n"] * 2, name="double", schema=schema)
    assert double.spec.parameters == schema
    assert use(double, n="4") == 8
    with pytest.raises(ToolError, match="n 10 is greater than the maximum"):
        double.checked({"n": 10})


def test_methods_partials_and_self_holding_types():
    class Node(pydantic.BaseModel):
        children: list["Node"] = []

    class Shop:
        price = 3

        @tool(read_only=True)
        def total(self, count=1):
            return self.price * count

    def depth(node: Node, start: int):
        return start + len(node.children)

    assert use(Shop().total, count="2") == 6
    assert use(tool(functools.partial(depth, start=1)), node={"children": [{}]}) == 2


def takes_any(*values): ...
def takes_socket(value: functools.partial): ...
def takes_unknown(value: "Missing"): ...  # noqa: F821
def yields():
    yield


@pytest.mark.parametrize(
    ("function", "options", "cause"),
    [
        (lambda: 1, {}, "cannot be a tool's name"),
        (takes_any, {}, "passed by name"),
        (takes_socket, {}, "JSON cannot express"),
        (takes_unknown, {}, "Missing"),
        (yields, {}, "generator"),
        (takes_any, {"schema": {"type": "dict"}}, "not valid JSON Schema"),
        (takes_any, {"schema": {"type": "array"}}, "object"),
    ],
)
def test_a_bad_tool_fails_when_it_is_defined(function, options, cause):
    with pytest.raises(ConfigError, match=cause):
        tool(function, **options)


async def exits_async():
    sys.exit(3)


@pytest.mark.parametrize("function", [functools.partial(sys.exit, 3), exits_async])
def test_a_tool_that_exits_is_only_an_error(function):
    with pytest.raises(ToolError, match="3"):
        use(tool(function, name="leave", schema={}))


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (None, "(no output)"),
        (0, "0"),
        ({"城市": datetime.date(2026, 1, 2)}, '{"城市":"2026-01-02"}'),
        (Address(city="x"), '{"city":"x","floor":0}'),
        ("完成".encode("gbk"), "完成"),
        (["\udc80"], '["\ufffd"]'),
        ({(1, 2): 3}, '{"(1, 2)":3}'),
    ],
)
def test_any_result_becomes_text(value, text):
    assert for_the_model(value) == text


def test_arguments_that_were_written_into_the_schema_are_taken_out():
    @tool
    def look_up(name: str) -> str:
        return name

    assert look_up.checked({"type": "object", "properties": {"name": "maple", "type": "string"}}) == {"name": "maple"}
    assert look_up.checked({"type": "object", "properties": {"Name": "maple"}}) == {"name": "maple"}
