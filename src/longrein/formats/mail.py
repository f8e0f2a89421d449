"""Reads an e-mail (.eml, .msg) or a web archive (.mht), with forwarded messages and attachments."""

import mimetypes
import re
from email import message_from_bytes
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.policy import Compat32
from pathlib import Path

from longrein.core.errors import ToolError
from longrein.core.words import say
from longrein.formats import html
from longrein.formats.document import Block, Document, ReadInner, within
from longrein.machine.encoding import as_text, decode

_HEADERS = ("From", "To", "Cc", "Bcc", "Date")
_ENCODED_WORD = r"=\?[^?\s]+\?[bBqQ]\?[^?]*\?="
_ENCODED_WORDS = re.compile(rf"{_ENCODED_WORD}(?:\s*{_ENCODED_WORD})*")
_SEVEN_BIT = ("iso-2022-jp", "iso-2022-kr", "hz-gb-2312", "utf-7")  # these pass for ASCII, so the label must decide


class _Policy(Compat32):
    """Leaves encoded words alone. The newer policy trusts their labels, and so spoils GBK that is labelled GB2312."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        return value if value.isascii() else as_text(value.encode("utf-8", "surrogateescape"))


def read(path: Path, read_attachment: ReadInner) -> Document:
    """An e-mail as a document. `read_attachment` gets each name and content, and its `ToolError` becomes a gap."""
    data = path.read_bytes()
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        data = as_text(data).encode()
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        from longrein.formats.outlook import message_in

        message = message_in(data)
    else:
        message = _parsed(data)
    if not any(name in message for name in (*_HEADERS, "Subject", "Content-Type")):
        raise ToolError("it has no mail headers, so it is damaged or is not an e-mail")
    reader = _Reader(read_attachment)
    reader.message(message, "")
    return reader.document


def _parsed(data: bytes) -> Message:
    return message_from_bytes(data.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=_Policy())


def _text(data: bytes, charset: str | None) -> str | None:
    if charset and charset.lower() in _SEVEN_BIT and data.isascii():
        return data.decode(charset, "replace")
    return decode(data, charset)


def _words(value: str) -> str:
    """A header's value as text on one line."""

    def decoded(found: re.Match[str]) -> str:
        try:
            return "".join(_text(data, charset) or "" for data, charset in decode_header(found[0]))
        except HeaderParseError:
            return found[0]

    return " ".join(_ENCODED_WORDS.sub(decoded, value).split())


def _file_name(part: Message) -> str:
    name = part.get_param("filename", "", "content-disposition") or part.get_param("name", "")
    if isinstance(name, tuple):
        name = _text(name[2].encode("raw-unicode-escape"), name[0]) or ""
    return re.split(r"[/\\]", _words(name))[-1]


def _content(part: Message) -> bytes:
    content = part.get_payload(decode=True)
    return content if isinstance(content, bytes) else b""


def _children(part: Message) -> list[Message]:
    payload = part.get_payload() if part.is_multipart() else []
    return [child for child in payload if isinstance(child, Message)]


def _plain_blocks(part: Message, text: str) -> list[Block]:
    if str(part.get_param("format")).lower() == "flowed":
        joint = "" if str(part.get_param("delsp")).lower() == "yes" else " "
        text = re.sub(r"(?<!\n--) \n(?:>+ ?)?(?=.)", joint, text)
    return [Block(" ".join(line.split())) for line in text.splitlines() if line.strip()]


def _is_body(part: Message) -> bool:
    is_text = part.get_content_type() in ("text/plain", "text/html") or part.get_content_maintype() == "multipart"
    return is_text and part.get_content_disposition() != "attachment" and not _file_name(part)


class _Reader:
    def __init__(self, read_attachment: ReadInner) -> None:
        self.document = Document()
        self._read_attachment = read_attachment

    def message(self, message: Message, place: str) -> None:
        if subject := _words(message.get("Subject", "")):
            self.document.blocks.append(Block(subject, level=2 if place else 1, place=place))
            if not place:
                self.document.title = subject
        for name in _HEADERS:
            if value := _words(", ".join(message.get_all(name, []))):
                self.document.blocks.append(Block(f"{name}: {value}", place=place))
        self._part(message, place)

    def _part(self, part: Message, place: str) -> None:
        kind, children = part.get_content_type(), _children(part)
        if any("Boundary" in type(defect).__name__ for defect in part.defects):
            self.document.gaps.append(say("mail-damaged"))
        if kind == "multipart/encrypted" or kind.endswith("pkcs7-mime"):
            self.document.gaps.append(say("mail-sealed"))
        elif kind == "message/delivery-status":
            fields = [field for child in children for field in child.items()]
            self.document.take_in(Document([Block(f"{name}: {_words(value)}") for name, value in fields]), place)
        elif kind.startswith("message/"):
            for child in children:
                if not child.keys() and str(part["Content-Transfer-Encoding"]).lower() == "base64":
                    child["Content-Transfer-Encoding"] = "base64"  # against the standard, but some programs do it
                    child = _parsed(_content(child))
                self.message(child, within(place, "forwarded message"))
        elif kind == "multipart/alternative":
            self._alternatives(children, place)
        elif children:
            for child in children:
                if kind != "multipart/related" or not self._is_decoration(child):
                    self._part(child, place)
        elif _is_body(part):
            self._body(part, place)
        elif not kind.endswith("-signature"):
            self._attachment(part, place)

    def _is_decoration(self, part: Message) -> bool:
        """Whether it only dresses a saved page. A page has dozens of pictures, so they share one gap."""
        if "Content-Location" not in part or _file_name(part) or _is_body(part):
            return False
        gap = "The page's pictures were not read."
        if part.get_content_maintype() == "image" and gap not in self.document.gaps:
            self.document.gaps.append(gap)
        return part.get_content_type() != "application/pdf"

    def _alternatives(self, parts: list[Message], place: str) -> None:
        """Reads the last version that has text. That is the richest: HTML keeps tables and what is struck out."""
        start = len(self.document.blocks)
        for part in reversed(parts):
            if _is_body(part) and len(self.document.blocks) == start:
                self._part(part, place)
        for part in parts:
            if not _is_body(part):
                self._part(part, place)

    def _body(self, part: Message, place: str) -> None:
        data, is_html = _content(part), part.get_content_type() == "text/html"
        text = _text(data, part.get_content_charset() or html.declared_charset(data))
        if text is None:
            self.document.gaps.append(say("mail-part-not-text"))
        elif is_html:
            page = html.document_of(text)
            self.document.title = self.document.title or page.title
            self.document.take_in(page, place)
        else:
            self.document.take_in(Document(_plain_blocks(part, text)), place)

    def _attachment(self, part: Message, place: str) -> None:
        name = _file_name(part) or "unnamed"
        if "." not in name:
            name += mimetypes.guess_extension(part.get_content_type()) or ""
        self.document.blocks.append(Block(f"Attachment: {name}", place=place))
        try:
            self.document.take_in(self._read_attachment(name, _content(part)), within(place, f"attachment {name}"))
        except ToolError as error:
            self.document.gaps.append(say("attachment-unread", name, str(error).rstrip(".")))
