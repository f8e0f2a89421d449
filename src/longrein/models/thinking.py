"""What `thinking` means to each provider: the fields that each level adds to a request.

A level that a model does not have is the nearest that it does.
"""

from typing import Literal, get_args

from longrein.core.messages import Json

Level = Literal["off", "low", "high"]
LEVELS: tuple[Level, ...] = get_args(Level)
Levels = dict[str, Json]

# Thinking counts against the output cap, so a cap that is meant for the answer alone is raised by this much.
TOKENS = {"low": 1024, "high": 8192}
SECONDS = {"low": 20, "high": 120}  # for which a small model may think


def efforts(off: str, more: Json | None = None) -> Levels:
    on = {level: {"reasoning_effort": level} | (more or {}) for level in TOKENS}
    return on | {"off": {"reasoning_effort": off}}


_DISABLED, _ENABLED = {"thinking": {"type": "disabled"}}, {"thinking": {"type": "enabled"}}

EFFORT = efforts("none")
ALWAYS_THINKS = efforts("low")
SWITCH: Levels = {"off": _DISABLED, "low": _ENABLED, "high": _ENABLED}
SWITCH_AND_EFFORT = efforts("none", _ENABLED) | {"off": _DISABLED}
QWEN: Levels = {
    "off": {"enable_thinking": False},
    "low": {"enable_thinking": True, "thinking_budget": TOKENS["low"]},
    "high": {"enable_thinking": True},
}
OPENROUTER = {level: {"reasoning": {"effort": fields["reasoning_effort"]}} for level, fields in EFFORT.items()}
CLAUDE = {"off": _DISABLED} | {
    level: {"thinking": {"type": "adaptive"}, "output_config": {"effort": level}} for level in TOKENS
}
OLDER_CLAUDE = {"off": _DISABLED} | {
    level: {"thinking": {"type": "enabled", "budget_tokens": tokens}} for level, tokens in TOKENS.items()
}


def _in_template(on: bool) -> Json:
    return {"chat_template_kwargs": {"enable_thinking": on}}


VLLM = efforts("none", _in_template(True)) | {"off": _in_template(False)}
LLAMACPP = {
    "off": EFFORT["off"] | _in_template(False),
    "low": VLLM["low"] | {"thinking_budget_tokens": TOKENS["low"]},
    "high": VLLM["high"],
}
