"""The pipe by which a helper process hears from its parent, and learns that it has ended."""

import os
from typing import BinaryIO


def taken_input() -> BinaryIO:
    """The pipe, moved off standard input. On Windows, libraries hang while a thread waits on that."""
    pipe = os.fdopen(os.dup(0), "rb")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return pipe
