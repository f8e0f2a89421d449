"""A function that says whether one call of a tool needs approval."""

import inspect
from collections.abc import Callable, Collection
from typing import Any

from longrein.core.caller import Context, is_context
from longrein.core.errors import ConfigError
from longrein.tools.plain_functions import require_plain

_CONTEXT_NAMES = ("ctx", "context")


class ApprovalRule:
    """A user's function that says whether a call asks. It gets the arguments that it names, and the `Context`."""

    def __init__(self, rule: Callable[..., Any], tool: str, parameters: Collection[str]) -> None:
        require_plain(f"The approval rule of tool {tool}", rule)
        self._rule, self._named, self._for_context, self._takes_all = rule, list[str](), list[str](), False
        for name, each in inspect.signature(rule).parameters.items():
            if each.kind == each.VAR_KEYWORD:
                self._takes_all = True
            elif name in parameters:
                self._named.append(name)
            elif name in _CONTEXT_NAMES or is_context(each.annotation):
                self._for_context.append(name)
            elif each.default is each.empty:
                known = ", ".join([*parameters, "ctx"])
                raise ConfigError(f"The approval rule of tool {tool} takes {name}, which is none of: {known}.")

    def __call__(self, values: dict[str, Any], context: Context) -> bool:
        given = values if self._takes_all else {name: values.get(name) for name in self._named}
        return bool(self._rule(**given, **dict.fromkeys(self._for_context, context)))
