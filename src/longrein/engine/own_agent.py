"""`--agent MODULE:NAME`: a program's own agent, with the command's flags on top."""

import dataclasses
import os
import sys
from contextlib import redirect_stdout
from contextvars import ContextVar
from typing import Any

from msgspec import structs

from longrein.core.errors import ConfigError
from longrein.core.limits import Limits
from longrein.engine.spec import Spec
from longrein.machine.own_code import import_users_module
from longrein.machine.text import paragraphs

# While it is set, an agent that is made need not reach its own model, since `-m` may put another in its place.
IS_IMPORTING = ContextVar("is_importing", default=False)


def with_own_agent(flags: Spec) -> Spec:
    if not flags.agent or flags.written:
        return flags
    own, changes = _spec_named(flags.agent), dict[str, Any]()
    for each in dataclasses.fields(Spec):
        given = getattr(flags, each.name)
        if given != getattr(Spec(), each.name):
            changes[each.name] = (*getattr(own, each.name), *given) if each.default == () else given
    changes["instructions"] = paragraphs(own.instructions, flags.instructions)
    if flags.model is not None:
        # Its key, and the models that stand behind its own, go with that one.
        changes |= {"connection": None, "fallback": flags.fallback, "escalate_to": flags.escalate_to}
    if own.limits:
        changes["limits"] = structs.replace(
            own.limits, **{n: changes[n] for n in Limits.__struct_fields__ if n in changes}
        )
    return own.varied(**changes)


def _spec_named(reference: str) -> Spec:
    found = object_named(reference, "--agent")
    if not isinstance(spec := getattr(getattr(found, "_definition", None), "spec", None), Spec):
        where, _, name = reference.rpartition(":")
        raise ConfigError(f"{where} has no Agent named {name}.")
    return spec


def object_named(reference: str, given_as: str, within: str = "") -> Any:
    """What MODULE:NAME or FILE.py:NAME stands for, seen from a folder; None if the module has no such name."""
    where, _, name = reference.rpartition(":")
    if not (where and name.isidentifier()):
        raise ConfigError(f"{given_as} takes MODULE:NAME, such as shop:agent, not {reference!r}.")
    folder, module = os.path.split(where.removesuffix(".py")) if where.endswith(".py") else ("", where)
    if (folder := os.path.abspath(os.path.join(within, folder))) not in sys.path:
        sys.path.insert(0, folder)
    importing = IS_IMPORTING.set(True)
    try:
        with redirect_stdout(sys.stderr):
            return getattr(import_users_module(module), name, None)
    except (Exception, SystemExit) as error:
        raise ConfigError(f"Importing {where} raised {type(error).__name__}: {error}") from error
    finally:
        IS_IMPORTING.reset(importing)
