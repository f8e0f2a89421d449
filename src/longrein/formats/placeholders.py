"""The {{column}} that stands in a template for a row's value. With a question mark last, it may stay empty."""

import re
from collections.abc import Mapping

from longrein.core.errors import ToolError

PLACEHOLDER = re.compile(r"[{｛]{2}\s*([^{}｛｝\n]+?)\s*[}｝]{2}")


def names_in(text: str) -> list[str]:
    """Raises `ToolError` for one that is not closed, since it would go out as it is."""
    if broken := re.search(r"[{｛]{2}.{0,20}|\{[^{}\n]{1,20}\}\}", PLACEHOLDER.sub("", text)):
        raise ToolError(f'it has "{broken[0]}", where a column\'s name needs two braces on each side')
    return PLACEHOLDER.findall(text)


def with_values(text: str, values: Mapping[str, str]) -> str:
    return PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), text)
