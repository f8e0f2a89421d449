"""The type parameters of the public classes. Each has a default, which Python 3.11's own `TypeVar` lacks."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from typing_extensions import TypeVar

    Deps = TypeVar("Deps", default=Any)
    Typed = TypeVar("Typed", default=Any)
else:
    from typing import TypeVar

    Deps, Typed = TypeVar("Deps"), TypeVar("Typed")
