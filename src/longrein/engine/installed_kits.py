"""Kits that installed packages offer by entry point. None is imported until it is named."""

import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING

from longrein.core.errors import ConfigError
from longrein.machine.own_code import import_users_module, importable
from longrein.tools.kit import Kit

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

GROUP = "longrein.kits"


def installed_kits() -> dict[str, list["EntryPoint"]]:
    from importlib.metadata import distributions

    found: dict[str, list[EntryPoint]] = {}
    for package in distributions(path=importable(sys.path)):  # a model could write what looks like one in a workspace
        for entry in package.entry_points.select(group=GROUP):
            found.setdefault(entry.name, []).append(entry)
    return found


def installed_kit(name: str, offered: Mapping[str, list["EntryPoint"]]) -> Kit:
    if name not in offered:
        raise ConfigError(
            f"No installed package offers a kit named {name!r}. On offer: {', '.join(offered) or 'none'}."
        )
    if len(places := sorted({entry.value for entry in offered[name]})) > 1:
        raise ConfigError(f"Several packages offer a kit named {name!r}: {', '.join(places)}. Import the one you mean.")
    try:
        kit = _loaded(offered[name][0])
    except Exception as error:
        raise ConfigError(f"Loading the kit {name} from {places[0]} raised {type(error).__name__}: {error}") from error
    if not isinstance(kit, Kit):
        raise ConfigError(f"{places[0]}, which is offered as the kit {name}, is not a Kit.")
    return kit


def _loaded(entry: "EntryPoint") -> object:
    try:
        return entry.load()
    except ModuleNotFoundError:  # it is installed in editable form, and its source is in the workspace
        import_users_module(entry.module)
        return entry.load()
