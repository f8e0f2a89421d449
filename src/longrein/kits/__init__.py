"""One folder for each feature. Kits do not import each other: what two of them need lives below them."""

from pkgutil import resolve_name

from longrein.tools.kit import Kit

# The model is offered their tools in this order.
_NAMES = (
    "basics:calculator",
    "files:kit",
    "documents:kit",
    "extraction:kit",
    "weather:kit",
    "basics:clock",
    "web:kit",
    "shell:kit",
    "tables:kit",
    "guidance:kit",
    "basics:planning",
    "basics:questions",
    "memory:kit",
    "routines:kit",
)


def built_in_kits() -> list[Kit]:
    """The built-in kits, imported only now so that a worker process, which needs one, is spared the others."""
    return [resolve_name(f"{__name__}.{name}") for name in _NAMES]
