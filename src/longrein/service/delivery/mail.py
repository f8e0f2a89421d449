"""Mail, through the owner's SMTP server. The password goes only over TLS, to a server whose certificate holds."""

import html
import mimetypes
import smtplib
import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate
from functools import partial
from urllib.parse import urlsplit

from markdown_it import MarkdownIt

from longrein.core.words import say
from longrein.formats.markdown import tokens_of
from longrein.machine.encoding import decode
from longrein.machine.net import is_loopback
from longrein.machine.settings import Settings
from longrein.service.delivery.senders import ChannelError, Sender, Step, within
from longrein.service.settings import MAIL_FROM, SMTP_SECRET, SMTP_URL, SMTP_USER
from longrein.store.outbox import Letter

_LARGEST_BYTES = 18_000_000  # which come to 25 MB when encoded
_SECONDS = 60
_TOO_LARGE = 552


class Mail(Sender):
    def __init__(self, settings: Settings) -> None:
        self._url, self._user, self._secret = map(settings.text, (SMTP_URL, SMTP_USER, SMTP_SECRET))
        self._from = settings.text(MAIL_FROM) or self._user

    def steps(self, address: str, letter: Letter) -> list[Step]:
        return [Step(partial(self._send, address, letter))]

    def check(self) -> None:
        with self._logged_in():
            pass

    def _send(self, address: str, letter: Letter, key: str, largest: int = _LARGEST_BYTES) -> None:
        try:
            with self._logged_in() as server:
                server.send_message(self._message(address, letter, key, largest), self._from, [address])
        except ChannelError as error:
            if error.code != _TOO_LARGE or not (largest and letter.files):
                raise
            self._send(address, letter, key, largest=0)

    def _message(self, address: str, letter: Letter, key: str, largest: int) -> EmailMessage:
        text, files = within(letter, largest, in_all=True)
        message = EmailMessage(SMTP.clone(cte_type="7bit"))
        message["From"], message["To"], message["Subject"] = self._from, address, " ".join(letter.subject.split())
        message["Date"], message["Auto-Submitted"] = formatdate(localtime=True), "auto-generated"
        message["Message-ID"] = f"<{key}@{self._from.rpartition('@')[2]}>"
        message.set_content(text)
        message.add_alternative(_as_html(text), "html")
        for file in files:
            kind, _, subtype = (mimetypes.guess_type(file.name)[0] or "application/octet-stream").partition("/")
            message.add_attachment(file.data, "application" if kind == "message" else kind, subtype, filename=file.name)
        return message

    @contextmanager
    def _logged_in(self) -> Iterator[smtplib.SMTP]:
        scheme, host, port = self._server()
        try:
            context = ssl.create_default_context()
            connect = partial(smtplib.SMTP_SSL, context=context) if scheme == "smtps" else smtplib.SMTP
            with closing(connect(host, port, local_hostname="localhost", timeout=_SECONDS)) as server:
                server.ehlo()
                if scheme == "smtp" and (server.has_extn("starttls") or not is_loopback(self._url)):
                    server.starttls(context=context)
                if self._secret:
                    server.login(self._user, self._secret)
                yield server
                with suppress(OSError):  # the mail has been taken by now
                    server.quit()
        except smtplib.SMTPRecipientsRefused as error:
            raise _refusal(host, *next(iter(error.recipients.values()))) from None
        except smtplib.SMTPResponseException as error:
            raise _refusal(host, error.smtp_code, error.smtp_error) from None
        except (smtplib.SMTPNotSupportedError, ssl.SSLCertVerificationError, UnicodeError) as error:
            raise ChannelError(say("channel-refused", host, str(error).rstrip("."))) from None
        except OSError as error:
            raise ChannelError(say("channel-unreachable", host, str(error).rstrip(".")), may_pass=True) from None

    def _server(self) -> tuple[str, str, int]:
        with suppress(ValueError):
            parts = urlsplit(self._url)
            if parts.scheme in ("smtp", "smtps") and parts.hostname and self._from:
                return parts.scheme, parts.hostname, parts.port or (465 if parts.scheme == "smtps" else 587)
        raise ChannelError(say("mail-not-set-up"))


def _as_html(markdown: str) -> str:
    """A picture stays text, or the reader's program would fetch it."""
    writer = MarkdownIt("js-default", {"breaks": True})
    writer.add_render_rule("image", lambda _, tokens, at, *rest: html.escape(tokens[at].attrs["src"]))
    return str(writer.renderer.render(tokens_of(markdown), writer.options, {}))


def _refusal(host: str, code: int, said: bytes | str) -> ChannelError:
    text = " ".join((said if isinstance(said, str) else decode(said) or "").split()).rstrip(".")
    advice = f" {say('mail-needs-code')}" if code == 535 else ""
    return ChannelError(say("channel-refused", host, f"{code} {text[:300]}") + advice, code < 500, code=code)
