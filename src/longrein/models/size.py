"""Whether a model needs the help for small ones: by its family where that is known, and otherwise by its size."""

import math
import re

SMALL_BILLIONS = 10

# The first size in a name is the total: qwen3-30b-a3b and mixtral-8x7b are not small.
_SIZE = re.compile(r"(?<![a-z\d.])e?(?:(\d+)x)?(\d+(?:\.\d+)?)([bm])(?![a-z\d])")
_FAMILIES = {  # each with the billions of parameters under which it needs help
    r"smollm|tinyllama|phi-?\d(\.\d)?-mini|^(llama3\.2|phi3)(:latest)?( |$)": math.inf,
    # By their maker's scores on BFCL, these call tools at least as well as Qwen3-30B-A3B, which gets no help.
    r"qwen3\.5": 8,
    r"qwen3.*instruct-2507": 3.5,
}


def is_small(name: str, billions: float | None = None) -> bool:
    """`billions` is the number of parameters, where the server tells that. An unknown model is taken to be strong."""
    name = re.split(r"[/\\]", name.lower())[-1]
    bar = next((bar for family, bar in _FAMILIES.items() if re.search(family, name)), SMALL_BILLIONS)
    billions = billions or billions_in(name)
    return bar == math.inf or (billions is not None and billions < bar)


def billions_in(name: str) -> float | None:
    if not (size := _SIZE.search(name.lower())):
        return None
    if size[3] == "b":
        return int(size[1] or 1) * float(size[2])
    return float(size[2]) / 1000 if float(size[2]) >= 100 else None  # 1m is a context length
