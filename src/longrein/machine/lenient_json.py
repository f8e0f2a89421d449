"""JSON as models write it. Slips are mended; text that was cut off never is, since `100` of `1000` parses."""

import json
import re
from contextlib import suppress
from typing import Any

from longrein.machine.text import well_formed

MAX_DEPTH = 64

_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*+"|(?<!\w)'(?:[^'\\]|\\.)*+'|["{}\[\]]|(?<!\w)'""", re.DOTALL)


class CutOffError(ValueError):
    pass


def value_end(text: str, start: int = 0) -> int | None:
    """Where the object or array that opens at `start` closes, or None if it never does."""
    depth = 0
    for token in _TOKEN.finditer(text, start):
        if token[0] in ("{", "["):
            depth += 1
            if depth > MAX_DEPTH:
                return None
        elif token[0] in ("}", "]"):
            depth -= 1
            if depth <= 0:
                return token.end()
        elif len(token[0]) == 1:
            return None
    return None


def unfenced(text: str) -> str:
    text = text.strip()
    if len(text) >= 6 and text.startswith("```") and text.endswith("```"):
        return re.sub(r"^\w*", "", text[3:-3]).strip()
    return text


def parse(text: str) -> tuple[Any, bool]:
    """The value, and whether it needed mending. Raises `CutOffError` or `ValueError`."""
    bare = unfenced(text)
    if bare.startswith(("{", "[")) and value_end(bare) is None:
        raise CutOffError("it ends before its brackets and quotes close")
    try:
        return cleaned(json.loads(bare, strict=False, parse_constant=str)), bare != text.strip()
    except ValueError:
        end = value_end(bare) if bare.startswith(("{", "[")) else None
        if end is None or bare[end:].strip("}], \n;"):
            raise
    return cleaned(_mended(bare[:end])), True


def _mended(text: str) -> Any:
    import ast
    import warnings

    with suppress(ValueError, SyntaxError, TypeError), warnings.catch_warnings(action="ignore"):
        return json.loads(json.dumps(ast.literal_eval(text)))
    # The repair library would turn 3*4 or 1,000 into some other value rather than fail.
    if re.search(r"\d\s*[-+*/^%]\s*[\d(]|:\s*-?\d+,\d|:\s*[,}]", _TOKEN.sub(_emptied, text)):
        raise ValueError("a value is missing, or is neither a plain number nor a quoted string")
    import json_repair

    return json_repair.loads(text)


def _emptied(token: re.Match[str]) -> str:
    return token[0] if len(token[0]) == 1 else '""'


def cleaned(value: Any) -> Any:
    """The same value with every string in it well formed."""
    if isinstance(value, str):
        return well_formed(value)
    if isinstance(value, dict):
        return {cleaned(key): cleaned(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [cleaned(item) for item in value]
    return value
