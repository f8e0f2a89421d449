"""Every type that a caller meets has a public name."""

import inspect
import typing
from importlib import import_module

from longrein import Agent, Result, Stream

FACES = ["longrein", *(f"longrein.{name}" for name in ("events", "evals", "workflows", "server", "testing"))]
# A kit's view of the agent and the run. The manual names those of their attributes that are public.
PARTLY_PUBLIC = {"Run", "Host", "Briefing", "Tool", "Flow"}


def types_in(hint):
    yield hint
    for part in hint if isinstance(hint, list) else (typing.get_origin(hint), *typing.get_args(hint)):
        yield from types_in(part) if part is not None else ()


def hints_of(thing):
    members = inspect.getmembers(thing) if inspect.isclass(thing) else []
    functions = [
        getattr(each, "fget", each) for name, each in members if not name.startswith("_") or name == "__init__"
    ]
    for each in filter(lambda each: inspect.isfunction(each) or each is thing, [thing, *functions]):
        if getattr(each, "__qualname__", "") != "Stream.__init__":
            hints = getattr(each, "__annotations__", {})
            yield from (hint for name, hint in hints.items() if not name.startswith("_"))


def test_each_type_in_a_public_signature_is_exported():
    public = [getattr(module, name) for module in map(import_module, FACES) for name in module.__all__]
    looked_at = [each for each in public if getattr(each, "__name__", "") not in PARTLY_PUBLIC]
    met = [part for each in looked_at for hint in hints_of(each) for part in types_in(hint)]
    own = {each for each in met if inspect.isclass(each) and each.__module__.startswith("longrein")}
    assert {Result, Stream} <= own
    assert [each for each in own if each not in public] == []


def test_an_agent_takes_one_type_parameter_or_two():
    assert typing.get_args(Agent[int]) == (int, typing.Any)
    assert Agent[None, str]("demo").run("6*7").status == "ok"
