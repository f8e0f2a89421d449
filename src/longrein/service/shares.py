"""Keeps any one user from taking all the places of some kind, such as those for open streams."""

import threading
from collections import Counter
from collections.abc import Callable

from longrein.core.errors import LongreinError
from longrein.core.words import say

_HELD_FOR_EACH_FREE = 3  # so one user gets three quarters at most, and the last places go to those who have few


class OverloadedError(LongreinError):
    pass


class Places:
    def __init__(self, name: str, total: int, for_a_guest: int) -> None:
        self._name, self._total, self._for_a_guest = name, total, for_a_guest
        self._held, self._lock = Counter[str](), threading.Lock()

    def take(self, user: str) -> Callable[[], None]:
        """Gives the function that frees the place again. Raises `OverloadedError`."""
        with self._lock:
            held, free = self._held[user], self._total - self._held.total()
            if not free:
                raise OverloadedError(f"{self._total} {self._name} are open already. Try again shortly.")
            if held >= _HELD_FOR_EACH_FREE * free or (user and held >= self._for_a_guest):
                raise OverloadedError(say(f"share-of.{self._name}", held))
            self._held[user] += 1
        return lambda: self._free(user)

    def _free(self, user: str) -> None:
        with self._lock:
            self._held -= Counter([user])
