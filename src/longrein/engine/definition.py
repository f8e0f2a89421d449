"""A program's agent: as it was written, as a test has overridden it, and as the sub-agent of one that was changed."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from types import MappingProxyType
from typing import Any, cast

from longrein.engine.assembly import assemble
from longrein.engine.own_agent import IS_IMPORTING
from longrein.engine.runner import Runner
from longrein.engine.spec import Spec
from longrein.models.connection import Connection
from longrein.tools.subagent import Subagent
from longrein.tools.tool import Tool

_OVERRIDES = ContextVar[Mapping["Definition", Runner]]("overrides", default=MappingProxyType({}))


class Definition:
    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self._lacks_models = IS_IMPORTING.get()
        self._own = self._latest = assemble(spec.with_only_model("demo") if self._lacks_models else spec)

    @property
    def runner(self) -> Runner:
        """The agent as this thread or task has it."""
        if overridden := _OVERRIDES.get().get(self):
            return overridden
        if self._lacks_models:
            self._own, self._lacks_models = assemble(self.spec, base=self._own), False
        return self._own

    @property
    def tools(self) -> Collection[Tool[..., Any]]:
        return _OVERRIDES.get().get(self, self._own).tools

    @contextmanager
    def overridden(self, model: Any, changes: Mapping[str, Any]) -> Iterator[None]:
        spec = self._current_spec().varied(**changes)
        runner = assemble(spec if model is None else spec.with_only_model(model), base=self._own)
        token = _OVERRIDES.set({**_OVERRIDES.get(), self: runner})
        try:
            yield
        finally:
            _OVERRIDES.reset(token)

    def under(self, parent: Runner) -> Runner:
        """The agent as a sub-agent. What has been put in place of a caller's takes the place of its own, if alike."""
        outer = (*parent.spec.outer, parent.spec) if parent.spec.written else parent.spec.outer
        if not outer:
            return self.runner
        own = self._current_spec()
        spec = own.changed(outer=outer)
        for caller in outer:
            spec = _following(caller, own, spec)
        if spec.model != self._latest.spec.model:  # or it would be set up again for each call
            self._latest = assemble(spec.changed(workspace=own.workspace), base=self._own)
        return assemble(spec, base=self._latest)

    def _current_spec(self) -> Spec:
        return overridden.spec if (overridden := _OVERRIDES.get().get(self)) else self.spec


def _following(caller: Spec, own: Spec, spec: Spec) -> Spec:
    """`spec`, with each change to the caller in which the sub-agent's own had nothing or the same."""
    written = caller.written or caller
    if caller.notes:
        spec = spec.varied(notes=caller.notes)
    if caller.workspace != written.workspace and own.workspace in (None, written.workspace):
        spec = spec.varied(workspace=caller.workspace)
    if caller.deps is not written.deps and own.deps is written.deps:
        spec = spec.varied(deps=caller.deps)
    is_alike = own.model in (None, written.model) and own.connection in (Connection(), written.connection)
    return spec.with_only_model(caller.model) if caller.model != written.model and is_alike else spec


def helpers_of(runner: Runner) -> list[Runner]:
    """Its sub-agents at any depth, as they would run now. Raises `ConfigError` if one cannot reach its model."""
    own = [cast(Definition, tool.agent) for tool in runner.tools if isinstance(tool, Subagent) and tool.agent]
    return [each for helper in (agent.under(runner) for agent in own) for each in (helper, *helpers_of(helper))]
