"""Takes the day's date out of the head of a model's chat template, on request.

SmolLM3 and Llama 3 put it before everything else, so each midnight would spoil every saved prefix.
"""

import mmap
import re
import struct
from pathlib import Path

UNDATED = {"chat_template_kwargs": {"undated": True}}

_KEY = b"tokenizer.chat_template"
_STRING_TYPE = 8
_HEAD_BYTES = 64_000_000  # the vocabulary comes first


def with_optional_date(model: Path) -> str:
    """The template, changed to heed `UNDATED`. Empty if it has no date."""
    changed, count = re.subn(r"strftime_now\([^()]*\)", r'("not given" if undated is defined else \g<0>)', _of(model))
    return changed if count else ""


def _of(model: Path) -> str:
    """A GGUF file's template, found by its key since the gguf package takes seconds to walk the vocabulary."""
    entry = struct.pack("<Q", len(_KEY)) + _KEY + struct.pack("<I", _STRING_TYPE)
    with model.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if (at := data.find(entry, 0, _HEAD_BYTES)) < 0:
            return ""
        start = at + len(entry) + 8
        length = int.from_bytes(data[start - 8 : start], "little")
        return data[start : min(start + length, _HEAD_BYTES)].decode(errors="replace")
