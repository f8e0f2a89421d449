"""The same work on many inputs, some at a time."""

import threading
from collections.abc import Callable, Iterable
from typing import TypeVar

from longrein.core.abort import Background

T = TypeVar("T")


def side_by_side(work: Callable[[T], None], inputs: Iterable[T], at_once: int) -> None:
    """Starts each input in turn. After a failure it starts no more, waits for the rest, and raises that."""
    waiting, lock, failures = iter(inputs), threading.Lock(), list[BaseException]()

    def take_inputs() -> None:
        try:
            while not failures:
                with lock:
                    taken = next(((each,) for each in waiting), None)
                if taken is None:
                    return
                work(taken[0])
        except BaseException as error:
            failures.append(error)

    for worker in [Background(take_inputs) for _ in range(max(1, at_once))]:
        worker.result()
    if failures:
        raise failures[0]
