"""The bounds of one run."""

from msgspec import Struct, structs

from longrein.core.errors import ConfigError
from longrein.core.words import say


class Limits(Struct, frozen=True, kw_only=True):
    """The most that one run may take. `None` lifts a limit."""

    max_steps: int | None = 30
    max_tokens: int | None = 2_000_000
    max_seconds: float | None = 1800
    max_cost: float | None = 2.0
    max_output_tokens: int | None = None
    max_result_chars: int = 40_000
    tool_timeout: float = 60

    def __post_init__(self) -> None:
        for name, value in structs.asdict(self).items():
            whole = name not in ("max_seconds", "max_cost", "tool_timeout")
            if value is None and name not in ("max_result_chars", "tool_timeout"):
                continue
            if type(value) not in ((int,) if whole else (int, float)) or not 0 < value < 1e15:
                raise ConfigError(
                    f"{name} must be a {'whole number' if whole else 'number'} above zero, not {value!r}."
                )

    def steps_reached(self) -> str:
        return say("one-step-limit") if self.max_steps == 1 else say("steps-limit", self.max_steps)

    def time_reached(self) -> str:
        return say("seconds-limit", f"{self.max_seconds or 0:g}")
