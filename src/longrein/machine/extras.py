"""Optional parts of the package: whether one is installed, and the command that installs it."""

import sys
from contextlib import suppress
from importlib.util import find_spec
from typing import Literal

from longrein.core.errors import ConfigError, LongreinError
from longrein.core.words import say
from longrein.machine.system import system

Extra = Literal["data", "embeddings", "fleet", "local", "mcp", "ocr", "otel"]
_MODULES: dict[Extra, tuple[str, ...]] = {
    "data": ("duckdb", "sqlglot"),
    "embeddings": ("onnxruntime", "tokenizers", "onnx"),
    "fleet": ("temporalio", "psycopg_pool"),
    "local": ("xllamacpp",),
    "mcp": ("mcp", "anyascii"),
    "ocr": ("rapidocr", "onnxruntime"),
    "otel": ("opentelemetry", "opentelemetry.exporter"),  # a parent first, since finding a child imports it
}
_found: set[Extra] = set()


def has_extra(extra: Extra) -> bool:
    """Whether the extra is installed. Only a yes is remembered, so that one which is installed meanwhile is found."""
    with suppress(ModuleNotFoundError):  # only the workspace has something of that name
        if extra not in _found and all(map(find_spec, _MODULES[extra])):
            _found.add(extra)
    return extra in _found


def require_extra(extra: Extra, needed_by: str, error: type[LongreinError] = ConfigError) -> None:
    if not has_extra(extra):
        raise error(missing(extra, needed_by))


def missing(extra: Extra, needed_by: str) -> str:
    """Says how to install an extra, by a command that names this interpreter however Longrein was installed."""
    with_pip = f"{system.to_type(sys.executable)} -m pip install"
    install = with_pip if find_spec("pip") else f'uv pip install --python "{sys.executable}"'
    return say("needs-extra", needed_by, extra, f'{install} "longrein[{extra}]"')
