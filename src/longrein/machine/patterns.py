"""Regular expressions that are compiled when first used. One with a range of Chinese characters takes a millisecond."""

import re
from typing import Any, cast


class _Lazy:
    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, found := getattr(re.compile(self.pattern, self._flags), name))
        return found


def lazy_pattern(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """A pattern that is compiled on first use. Call its methods, rather than passing it to the functions of `re`."""
    return cast(re.Pattern[str], _Lazy(pattern, flags))
