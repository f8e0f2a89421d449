"""Who is asking, as a program's tools, instructions, approval rules and middleware see it."""

from dataclasses import dataclass, field
from typing import Any, Generic, get_origin

from longrein.core.typevars import Deps


@dataclass(frozen=True, kw_only=True)
class Context(Generic[Deps]):
    """Who is asking. A tool gets it through a parameter of this type, which the model neither sees nor can set.

    Args:
        user: The run's `user`, or empty. It is stored with the run.
        data: The run's `context`, which is stored too.
        deps: The live object of whichever process runs the tool.
        call_id: Of the tool call. It stays the same across a resume, so it can serve as an idempotency key.
    """

    user: str = ""
    data: dict[str, Any] = field(default_factory=dict)
    deps: Deps = field(default=None, repr=False)  # type: ignore[assignment]
    session_id: str = ""
    run_id: str = ""
    call_id: str = ""


def is_context(hint: Any) -> bool:
    return (get_origin(hint) or hint) is Context
