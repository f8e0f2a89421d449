from base64 import b64encode
from email.message import EmailMessage

import pytest

from longrein.core.errors import ToolError
from longrein.formats import mail
from longrein.formats.document import Block, Document


def attachment(name, content):
    if name.endswith(".zip"):
        raise ToolError("it is an archive")
    return Document([Block(content.decode(), page=2, place="notes")], page_name="slide", gaps=["Slide 3 is blank."])


@pytest.fixture
def read(tmp_path):
    def read(message):
        (tmp_path / "a.eml").write_bytes(bytes(message))
        return mail.read(tmp_path / "a.eml", attachment)

    return read


def letter(subject, body):
    message = EmailMessage()
    message["Subject"], message["From"] = subject, "张三 <zhang@example.com>"
    message.set_content(body)
    return message


def test_the_body_is_read_once(read):
    message = letter("报价", "80 60")
    message.add_alternative("<s>80</s> 60", subtype="html")
    document = read(message)
    assert document.title == "报价"
    assert [block.text for block in document.blocks] == ["报价", "From: 张三 <zhang@example.com>", "~~80~~ 60"]


def test_an_empty_html_version_gives_way_to_the_plain_one(read):
    message = letter("a", "the text")
    message.add_alternative("<p></p>", subtype="html")
    assert read(message).blocks[-1].text == "the text"


@pytest.mark.parametrize(
    ("label", "encoding", "text"),
    [
        ("gb2312", "gbk", "朱镕基"),
        ("gb2312", "gbk", "喆"),
        ("big5", "big5", "報價"),
        ("iso-8859-1", "latin-1", "Café"),
        ("iso-2022-jp", "iso-2022-jp", "見積"),
        ("unknown", "utf-8", "合同"),
    ],
)
def test_encodings(read, label, encoding, text):
    data = text.encode(encoding)
    head = f"Subject: =?{label}?B?{b64encode(data).decode()}?=\nContent-Type: text/plain; charset={label}\n\n"
    assert [block.text for block in read(head.encode() + data).blocks] == [text, text]


def test_a_header_of_raw_gbk(read):
    assert read("Subject: 关于合同的通知\n\nx".encode("gbk")).title == "关于合同的通知"


def test_attachments(read):
    message = letter("a", "b")
    message.add_attachment(b"inside", "application", "octet-stream", filename="方案.pptx")
    message.add_attachment(b"PK", "application", "zip", filename="all.zip")
    document = read(message)
    assert Block("inside", place="attachment 方案.pptx, slide 2, notes") in document.blocks
    assert document.gaps[0] == "In the attachment 方案.pptx: Slide 3 is blank."
    assert document.gaps[1] == "The attachment all.zip was not read: it is an archive."


def test_a_forwarded_message(read):
    message = letter("Fwd", "see below")
    message.add_attachment(letter("First", "the offer"))
    document = read(message)
    assert document.title == "Fwd"
    assert document.blocks[-1] == Block("the offer", place="forwarded message")


def test_a_web_archive(read):
    document = read(
        b"Content-Type: multipart/related; boundary=b\n\n--b\nContent-Type: text/html\n\n<title>T</title><p>Text\n"
        b"--b\nContent-Type: text/css\nContent-Location: a.css\n\np{}\n--b--\n"
    )
    assert document == Document([Block("Text")], title="T")


def test_a_message_cut_short_is_a_gap(read):
    assert "cut short" in read(b"Content-Type: multipart/mixed; boundary=b\n\n--b\n\nText").gaps[0]


def test_what_is_not_mail_is_refused(read):
    with pytest.raises(ToolError, match="no mail headers"):
        read(b"some words")
