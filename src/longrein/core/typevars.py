"""The type parameters of the public classes. Each has a default, which Python 3.11's own `TypeVar` lacks."""

from typing import TYPE_CHECKING, Any

__all__ = ["Deps", "Given", "Shape", "Typed"]

if TYPE_CHECKING:
    from typing_extensions import TypeForm as Shape  # any type hint, such as list[int] or a Literal
    from typing_extensions import TypeVar

    Deps = TypeVar("Deps", default=Any)
    Typed = TypeVar("Typed", default=Any)  # an agent's output
    Given = TypeVar("Given", default=Any)  # one run's
else:
    from typing import TypeVar

    Shape, Deps, Typed, Given = type, TypeVar("Deps"), TypeVar("Typed"), TypeVar("Given")
