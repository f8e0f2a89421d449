"""Turns an Outlook file (.msg) into an ordinary e-mail. Its streams and properties are those of [MS-OXMSG]."""

import io
import struct
from datetime import UTC, datetime, timedelta
from email.header import Header
from email.message import Message
from email.mime.application import MIMEApplication
from email.mime.message import MIMEMessage
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from email.utils import format_datetime
from typing import Any

import olefile

from longrein.core.errors import ToolError
from longrein.formats import html
from longrein.machine.encoding import as_text

_CLASS, _SUBJECT, _BODY, _RTF, _HTML = "001A", "0037", "1000", "1009", "1013"
_NAME, _ADDRESS, _SMTP_ADDRESS = "3001", "3003", "39FE"
_SENDER_NAME, _SENDER_ADDRESS, _SENDER_SMTP_ADDRESS = "0C1A", "0C1F", "5D01"
_CONTENT, _SHORT_FILE_NAME, _FILE_NAME = "3701", "3704", "3707"
_SENT, _RECIPIENT_KIND, _CODE_PAGE = 0x0039, 0x0C15, 0x3FFD
_FIELDS = {1: "To", 2: "Cc", 3: "Bcc"}


def message_in(data: bytes) -> Message:
    try:
        with olefile.OleFileIO(io.BytesIO(data)) as file:
            if not file.exists("__properties_version1.0"):
                raise ToolError("it is damaged, or is no Outlook message")
            return _message(_Folder(file, file.root, [], skipped=32))
    except (OSError, struct.error, IndexError, ValueError):
        raise ToolError("it is damaged, or is no Outlook message") from None


class _Folder:
    """A message, a recipient or an attachment. Its table of numbers begins after `skipped` bytes."""

    def __init__(self, file: Any, entry: Any, path: list[str], skipped: int, charset: str | None = None) -> None:
        self._file, self._entry, self._path = file, entry, path
        table = self._stream("__properties_version1.0")[skipped:]
        self.numbers = dict[int, int](struct.iter_unpack("<2xH4xQ", table[: len(table) // 16 * 16]))
        code_page = self.numbers.get(_CODE_PAGE, 0) & 0xFFFF
        self._charset = f"cp{code_page}" if code_page else charset

    def text(self, *keys: str) -> str:
        """The first of these properties that it has."""
        for key in keys:
            wide, narrow = (self._stream(f"__substg1.0_{key}{kind}") for kind in ("001F", "001E"))
            if wide or narrow:
                text = wide.decode("utf-16-le", "replace") or as_text(narrow.rstrip(b"\0"), self._charset)
                return text.rstrip("\0")
        return ""

    def content(self, key: str) -> bytes:
        return self._stream(f"__substg1.0_{key}0102")

    def folders(self, start: str, skipped: int = 8) -> list["_Folder"]:
        entries = [each for each in self._entry.kids if each.name.startswith(start) and each.kids]
        return [_Folder(self._file, each, [*self._path, each.name], skipped, self._charset) for each in entries]

    def _stream(self, name: str) -> bytes:
        has_it = name.lower() in self._entry.kids_dict
        return bytes(self._file.openstream([*self._path, name]).read()) if has_it else b""


def _message(folder: _Folder) -> Message:
    message = MIMEMultipart()
    sender = _person(folder.text(_SENDER_NAME), folder.text(_SENDER_SMTP_ADDRESS, _SENDER_ADDRESS))
    headers = [("Subject", folder.text(_SUBJECT)), ("From", sender)]
    for each in folder.folders("__recip"):
        field = _FIELDS.get(each.numbers.get(_RECIPIENT_KIND, 1) & 3, "To")
        headers.append((field, _person(each.text(_NAME), each.text(_SMTP_ADDRESS, _ADDRESS))))
    if ticks := folder.numbers.get(_SENT):
        headers.append(("Date", format_datetime(datetime(1601, 1, 1, tzinfo=UTC) + timedelta(seconds=ticks // 10**7))))
    for name, value in headers:
        message[name] = Header(value, "utf-8").encode()
    if folder.text(_CLASS).lower() == "ipm.note.smime":
        message.attach(MIMEApplication(b"", "pkcs7-mime"))
        return message
    message.attach(_body(folder))
    for each in folder.folders("__attach"):
        inner = [_message(one) for one in each.folders(f"__substg1.0_{_CONTENT}000D", 24) if one.text(_CLASS, _SUBJECT)]
        name = each.text(_FILE_NAME, _SHORT_FILE_NAME, _NAME)
        message.attach(MIMEMessage(inner[0]) if inner else _attached(name, each.content(_CONTENT)))
    return message


def _body(folder: _Folder) -> Message:
    page = folder.content(_HTML)
    if markup := as_text(page, html.declared_charset(page)) if page else folder.text(_HTML):
        return MIMEText(markup, "html", "utf-8")
    if (text := folder.text(_BODY)) or not (packed := folder.content(_RTF)):
        return MIMEText(text, "plain", "utf-8")
    from compressed_rtf import decompress

    return _attached("message.rtf", decompress(packed))


def _attached(name: str, content: bytes) -> Message:
    part = MIMEApplication(content)
    part.add_header("Content-Disposition", "attachment", filename=("utf-8", "", name))
    return part


def _person(name: str, address: str) -> str:
    """Exchange's own addresses, which begin with a slash, tell a reader nothing."""
    return f"{name} <{address}>".strip() if "@" in address and address != name else name or address
