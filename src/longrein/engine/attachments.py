"""Reads the files that come with a request: a picture for the model to see, and anything else as text.

A table, or a document too long to send whole, also has to be in the workspace, where the tools can work on it.
"""

import filecmp
import io
import os
import tempfile
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from longrein.core import events as ev
from longrein.core.errors import ConfigError, ToolError
from longrein.core.tokens import clip, text_tokens
from longrein.core.words import say
from longrein.formats.documents import MAX_BYTES, is_converted, places_in, text_form
from longrein.formats.kinds import kind_of
from longrein.formats.lines import file_encoding, pieces
from longrein.machine import attachment_owners
from longrein.machine.atomic import write_atomically
from longrein.machine.encoding import assumption, os_text
from longrein.machine.homes import digest_of
from longrein.machine.paths import numbered_names, writable_path
from longrein.machine.pictures import is_picture, scaled_down
from longrein.machine.system import system
from longrein.tools.kit import Host

Given = str | os.PathLike[str] | bytes

MOST_FILES = 20
KEPT_AS = "attached "  # starts the kind of the warning that names a copy in the workspace
_START_TOKENS = 400
_OFFICE_FOLDERS = {"word": ".docx", "xl": ".xlsx", "ppt": ".pptx"}


class Attached(Struct):
    texts: list[ev.Attachment] = []
    pictures: list[tuple[str, bytes, str]] = []  # the name, the bytes and the media type of each
    events: list[ev.Event] = []  # which follow the start of the run


def read_attachments(given: Sequence[Given], host: Host, room: int) -> Attached:
    """Reads the attachments, which may bring `room` tokens of text in all. Raises `ConfigError`."""
    if isinstance(given, str | bytes | os.PathLike):
        raise ConfigError("attachments must be a list, even of one file.")
    if len(given) > MOST_FILES:
        raise ConfigError(say("too-many-attachments", MOST_FILES))
    attached = Attached()
    with tempfile.TemporaryDirectory() as folder:
        for number, each in enumerate(given, 1):
            if isinstance(each, bytes):
                file = Path(folder, f"attachment-{number}{_ending_of(each)}")
                file.write_bytes(each)
            else:
                file = _found(each, host)
            try:
                _add(file, attached, host, room // len(given), cache=Path(folder))
            except (ToolError, OSError) as error:
                cause = str(getattr(error, "strerror", None) or error).removeprefix(f"Cannot read {file.name}: ")
                raise ConfigError(say("cannot-attach", os_text(file.name), cause.rstrip("."))) from None
    return attached


def _found(path: str | os.PathLike[str], host: Host) -> Path:
    for file in (Path(path).expanduser(), host.workspace.root / path):
        if os.path.isfile(file):
            return file.parent.resolve() / file.name  # a link may be private by its own name
    raise ConfigError(say("cannot-attach", os_text(os.fspath(path)), say("no-such-attachment")))


def _add(given: Path, attached: Attached, host: Host, room: int, cache: Path) -> None:
    workspace, file = host.workspace, Path(system.real_path(given))
    is_inside = file.is_relative_to(workspace.root)
    if host.boundary.keeps_out(str(file)) and host.boundary.user:
        raise ToolError("it is not this user's")
    name = workspace.name_of(workspace.locate(str(file))) if is_inside else os_text(file.name)
    if file.stat().st_size > MAX_BYTES:
        raise ToolError(f"it is over {MAX_BYTES // 10**6} MB")
    if origins := workspace.privacy.origins_of(given):
        if not host.has_local_model:
            raise ToolError(say("attachment-is-private"))
        attached.events += map(ev.MarkedPrivate, [name] if is_inside and workspace.is_private(file) else origins)
    with file.open("rb") as opened:
        if is_picture(start := opened.read(16)):
            attached.pictures.append((name, *scaled_down(start + opened.read())))
            return
    is_table = bool(kind_of(file))
    is_readable = kind_of(file) not in ("parquet", "sqlite")
    home = host.settings.home if is_inside else cache
    text, is_whole = _start_of(file, name, room, home) if is_readable else ("", False)
    if is_readable and not is_converted(file) and (assumed := assumption(file_encoding(file, name))):
        attached.events.append(ev.Warned(f"encoding of {name}", f"{name}: {assumed}"))
    if is_whole and not is_table:
        places = places_in(file, name, 1, text.count("\n") + 1, home)
        attached.texts.append(ev.Attachment(name, text, places=tuple(places)))
        return
    if not is_inside:
        name = _copied(file, host, origins)
        attached.events.append(ev.Warned(f"{KEPT_AS}{name}", say("attachment-kept", name)))
    attached.texts.append(ev.Attachment(name, text if is_whole else clip(text, _START_TOKENS), for_tools=True))


def _start_of(file: Path, name: str, room: int, home: Path) -> tuple[str, bool]:
    """As much of the file's text as there is room for, and whether that is all."""
    parts, tokens = list[str](), 0
    for _, _, piece in pieces(text_form(file, file.name, home), name):
        parts.append(piece)
        if (tokens := tokens + text_tokens(piece)) > room:
            break
    return "".join(parts).strip(), tokens <= room


def _copied(file: Path, host: Host, origins: list[str]) -> str:
    """Copies a file into its user's own folder of attachments, never over another, and gives its name there."""
    workspace, user = host.workspace, host.boundary.user
    top = workspace.root / attachment_owners.FOLDER
    folder = top / digest_of(user) if user else top
    if folder.resolve() != folder:
        raise ToolError(f"{workspace.name_of(folder)} is a link, so a copy there could not be kept from other users")
    if user:
        attachment_owners.claim(folder, user)
    for name in numbered_names(file.stem, file.suffix):
        target = folder / name
        if not (os.path.lexists(target) or host.boundary.keeps_out(str(target))):
            writable_path(workspace, str(target))
            if not user:
                attachment_owners.claim(target, user)
            workspace.privacy.mark([target], origins, run_id="")
            write_atomically(target, file)
        if target.is_file() and not host.boundary.keeps_out(str(target)) and filecmp.cmp(file, target, shallow=False):
            break
    return workspace.name_of(target)


def _ending_of(data: bytes) -> str:
    if is_picture(data):
        return ""
    if data.startswith(b"%PDF"):
        return ".pdf"
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(data)) as archive:
        folders = {name.partition("/")[0] for name in archive.namelist()}
        return next((ending for folder, ending in _OFFICE_FOLDERS.items() if folder in folders), ".zip")
    return ".txt"
