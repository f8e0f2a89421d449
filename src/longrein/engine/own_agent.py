"""`--agent MODULE:NAME`: a program's own agent, with the command's flags on top."""

import dataclasses
import os
import sys
from contextlib import redirect_stdout
from typing import Any

from msgspec import structs

from longrein.core.errors import ConfigError
from longrein.core.limits import Limits
from longrein.engine.spec import Spec
from longrein.machine.own_code import import_users_module
from longrein.machine.text import paragraphs


def with_own_agent(flags: Spec) -> Spec:
    if not flags.agent:
        return flags
    own, changes = _spec_named(flags.agent), dict[str, Any]()
    for each in dataclasses.fields(Spec):
        given = getattr(flags, each.name)
        if given != getattr(Spec(), each.name):
            changes[each.name] = (*getattr(own, each.name), *given) if each.default == () else given
    changes["instructions"] = paragraphs(own.instructions, flags.instructions)
    if flags.model is not None:
        changes["connection"] = None  # its key is for its own model
    if own.limits:
        changes["limits"] = structs.replace(
            own.limits, **{n: changes[n] for n in Limits.__struct_fields__ if n in changes}
        )
    return own.changed(**changes)


def _spec_named(reference: str) -> Spec:
    where, _, name = reference.rpartition(":")
    if not (where and name.isidentifier()):
        raise ConfigError(f"--agent takes MODULE:NAME, such as shop:agent, not {reference!r}.")
    folder, module = os.path.split(where.removesuffix(".py")) if where.endswith(".py") else ("", where)
    if (folder := os.path.abspath(folder)) not in sys.path:
        sys.path.insert(0, folder)
    try:
        with redirect_stdout(sys.stderr):
            found = getattr(import_users_module(module), name, None)
    except (Exception, SystemExit) as error:
        raise ConfigError(f"Importing {where} raised {type(error).__name__}: {error}") from error
    if not isinstance(spec := getattr(found, "_spec", None), Spec):
        raise ConfigError(f"{where} has no Agent named {name}.")
    return spec
