"""Gives the right names to what is unpacked in the sandbox from an archive made on Chinese or Japanese Windows.

Run as a program, it stands in for unzip, which garbles such names beyond repair.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from typing import Any

from longrein.machine.encoding import encoding_of

IS_UTF8 = 0x800


def names_encoding(archive: zipfile.ZipFile) -> str | None:
    """That of the names which state none, as Windows writes them. Together they are long enough to tell."""
    unstated = [each.orig_filename for each in archive.infolist() if not each.flag_bits & IS_UTF8]
    odd = [name.encode("cp437") for name in unstated if not name.isascii()]
    return encoding_of(b"\n".join(odd)) if odd else None


class _ZipFile(zipfile.ZipFile):
    def __init__(self, file: Any, mode: Any = "r", *arguments: Any, **options: Any) -> None:
        if mode == "r" and "metadata_encoding" not in options:
            with _PLAIN(file) as archive:
                options["metadata_encoding"] = names_encoding(archive)
        super().__init__(file, mode, *arguments, **options)


_PLAIN = zipfile.ZipFile


def mend_zipfile() -> None:
    zipfile.ZipFile = _ZipFile  # type: ignore[misc]


def _with_right_names(path: str, folder: str) -> str:
    with _ZipFile(path) as archive:
        if not archive.metadata_encoding:  # type: ignore[attr-defined]
            return path
        with zipfile.ZipFile(copy := os.path.join(folder, os.path.basename(path)), "w") as mended:
            for old in archive.infolist():
                new = zipfile.ZipInfo(old.filename.replace("\\", "/"), old.date_time)
                new.compress_type, new.file_size = old.compress_type, old.file_size
                new.external_attr = old.external_attr if old.create_system == 3 else 0
                new.external_attr = new.external_attr or (0o40755 if new.is_dir() else 0o100644) << 16
                with archive.open(old) as source, mended.open(new, "w") as target:
                    shutil.copyfileobj(source, target)
    return copy


def main(unzip: str, *arguments: str) -> int:
    with tempfile.TemporaryDirectory() as folder:
        given = list(arguments)
        for index, path in enumerate(given):
            if os.path.isfile(path):
                try:
                    given[index] = _with_right_names(path, folder)
                except (OSError, RuntimeError, ValueError) as error:  # too large for /tmp, or locked with a password
                    sys.stderr.write(f"The names in it are not UTF-8, and may come out garbled: {error}\n")
                except zipfile.BadZipFile:
                    pass
                break
        return subprocess.run([unzip, *given], check=False).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
