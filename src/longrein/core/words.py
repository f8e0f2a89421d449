"""Longrein's own messages by id, each in English and Chinese. The terminal and the console share them.

An id that starts with `name.` is of a word in the API, such as a status, and one with `foreign.` of a library's text.
"""

import json
from functools import cache
from pathlib import Path

CATALOGUE = Path(__file__).with_name("words.json")


@cache
def catalogue() -> dict[str, tuple[str, str]]:
    return {message_id: (en, zh) for message_id, (en, zh) in json.loads(CATALOGUE.read_bytes()).items()}


def say(message_id: str, *values: object) -> str:
    """The message in English, as the log, `--json`, the API and the model get it."""
    return catalogue()[message_id][0].format(*values)
