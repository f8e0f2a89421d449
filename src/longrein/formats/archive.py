"""Reads the files in a .zip file, as one document in which each has its place."""

import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from longrein.core.errors import ToolError
from longrein.core.words import say
from longrein.formats.document import Block, Document, ReadInner
from longrein.formats.package import ZIP_ERRORS
from longrein.machine.sandbox.zip_names import IS_UTF8, names_encoding
from longrein.machine.workspace import is_secret_name

MOST_FILES, MOST_BYTES = 1000, 200_000_000
_IS_LOCKED = 0x1
_MOST_GAPS = 20


class Allowance:
    """What may still be unpacked, of an archive and of all those inside it."""

    def __init__(self) -> None:
        self._files, self._bytes = MOST_FILES, MOST_BYTES

    def take(self, members: list[zipfile.ZipInfo]) -> None:
        files, size = self._files - len(members), self._bytes - sum(each.file_size for each in members)
        if files < 0 or size < 0:
            raise ToolError(say("archive-too-large", f"{MOST_FILES:,}", MOST_BYTES // 10**6))
        self._files, self._bytes = files, size


def read(path: Path, read_inner: ReadInner, allowance: Allowance) -> Document:
    try:
        archive = zipfile.ZipFile(path)
    except ZIP_ERRORS:
        raise ToolError(say("not-a-zip")) from None
    document, members = Document(), dict(_members(archive))
    with archive:
        allowance.take(list(members))
        for member, name in members.items():
            document.blocks.append(Block(name, level=1, place=f"file {name}"))
            try:
                document.take_in(read_inner(name, _content(archive, member, name)), f"file {name}")
            except ToolError as error:
                document.gaps.append(say("inner-file-unread", name, str(error).rstrip(".")))
    if (more := len(document.gaps) - _MOST_GAPS) > 0:
        document.gaps[_MOST_GAPS:] = [f"{more:,} more of its files were not read in full."]
    return document


def _members(archive: zipfile.ZipFile) -> Iterator[tuple[zipfile.ZipInfo, str]]:
    """Its files and their names, without those that macOS and Office leave behind."""
    encoding = names_encoding(archive) or "utf-8"
    for member in (each for each in archive.infolist() if not each.is_dir()):
        written = member.orig_filename
        name = member.filename if member.flag_bits & IS_UTF8 else written.encode("cp437").decode(encoding, "replace")
        path = PurePosixPath(name.replace("\\", "/"))
        if not ("__MACOSX" in path.parts or path.name.startswith(("._", "~$", ".DS_Store", "Thumbs.db"))):
            yield member, " ".join(str(path).split())


def _content(archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: str) -> bytes:
    if any(map(is_secret_name, name.split("/"))):
        raise ToolError(say("may-hold-secrets"))
    if member.flag_bits & _IS_LOCKED:
        raise ToolError(say("has-password"))
    try:
        with archive.open(member) as file:
            return file.read(member.file_size + 1)  # no more than it has declared, whatever it holds
    except ZIP_ERRORS:
        raise ToolError(say("packed-unreadably")) from None
