"""Whether a model is small enough to need help. One that nothing is known of is taken to be strong."""

import re
from functools import cache

SMALL_BILLIONS = 10

# The first size in a name is the total: qwen3-30b-a3b and mixtral-8x7b are not small.
_SIZE = re.compile(r"(?<![a-z\d.])e?(?:(\d+)x)?(\d+(?:\.\d+)?)([bm])(?![a-z\d])")
_SMALL_FAMILIES = re.compile(r"smollm|tinyllama|phi-?\d(\.\d)?-mini|^llama3\.2(:latest)?$|^phi3(:latest)?$")


@cache
def is_small(name: str, billions: float | None = None) -> bool:
    """Whether the model counts as small. `billions` is its number of parameters, where the server tells that."""
    name = re.split(r"[/\\]", name.lower())[-1]
    if billions is None and (size := _SIZE.search(name)):
        if size[3] == "b":
            billions = int(size[1] or 1) * float(size[2])
        elif float(size[2]) >= 100:  # 1m is a context length
            billions = float(size[2]) / 1000
    return bool(_SMALL_FAMILIES.search(name)) if billions is None else billions < SMALL_BILLIONS
