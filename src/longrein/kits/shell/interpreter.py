"""The program that runs a model's Python in the sandbox. Usage: interpreter.py NAME=MODULE:MAKER... CODE"""

import ast
import errno
import linecache
import os
import pkgutil
import shutil
import sys
import traceback
from collections.abc import Callable
from typing import Any


def _also_for_folders(rename: Callable[..., None]) -> Callable[..., None]:
    """An overlay cannot rename a folder of the workspace's, so it is copied and removed, as mv does."""

    def renaming(source: Any, target: Any, **options: Any) -> None:
        try:
            rename(source, target, **options)
        except OSError as error:
            if error.errno != errno.EXDEV or options or os.path.islink(source) or not os.path.isdir(source):
                raise
            if os.path.isdir(target):
                os.rmdir(target)
            shutil.copytree(source, target, symlinks=True)
            shutil.rmtree(source)

    return renaming


def main(makers: list[str], code: str) -> None:
    os.rename, os.replace = _also_for_folders(os.rename), _also_for_folders(os.replace)
    linecache.cache["<code>"] = (len(code), None, code.splitlines(True), "<code>")
    sys.modules["__main__"] = module = type(sys)("__main__")
    try:
        if "zipfile" in code or "unpack_archive" in code:
            pkgutil.resolve_name("longrein.machine.sandbox.zip_names:mend_zipfile")()
        for name, _, maker in (each.partition("=") for each in makers):
            setattr(module, name, pkgutil.resolve_name(maker)())
        sys.argv, sys.path = ["-c"], ["", *sys.path]
        # As at Python's prompt, the value of a last expression is shown: models often leave out print().
        body = ast.parse(code, "<code>").body
        last = [body.pop()] if body and isinstance(body[-1], ast.Expr) else []
        exec(compile(ast.Module(body, []), "<code>", "exec"), vars(module))
        exec(compile(ast.Interactive(last), "<code>", "single"), vars(module))
    except Exception as error:
        frames = error.__traceback__ and error.__traceback__.tb_next
        traceback.print_exception(error.with_traceback(None if isinstance(error, SyntaxError) else frames))
        sys.exit(1)


if __name__ == "__main__":
    main(sys.argv[1:-1], sys.argv[-1])
