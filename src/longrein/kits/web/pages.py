"""From an address to the page that a person would end up reading."""

import re
from contextlib import suppress
from functools import partial
from urllib.parse import urldefrag, urljoin, urlsplit

from longrein.core.abort import Background
from longrein.core.errors import ToolError
from longrein.formats.html.visible import Page, visible_page
from longrein.kits.web.addresses import AddressGuard
from longrein.kits.web.download import Download, Visit
from longrein.machine.encoding import decode

_REFRESH = re.compile(r"""\s*(\d{1,9})[\d.]*[;,\s]*(?:url\s*=\s*)?["']?([^"']*)""", re.IGNORECASE)
_PASSING_SECONDS, _PASSING_CHARS = 10, 300
_MOST_SHEETS, _SHEET_SECONDS = 4, 2


def page_at(address: str, guard: AddressGuard) -> Page:
    visit = Visit(guard)
    return followed(visit.get(address), visit)[1]


def followed(got: Download, visit: Visit) -> tuple[Download, Page]:
    """Follows a page that only leads on to another. One that has more to say names where it leads."""
    page = _read(got, visit.guard)
    seconds, target = _leads_to(got.url, got.refresh or page.refresh)
    if target == urldefrag(got.url).url and not (got.sets_a_cookie and visit.requests < 3):
        target = ""  # it only keeps itself up to date
    remark = f"After {seconds:,} seconds it leads on to {target}"
    if target and (not seconds or (seconds <= _PASSING_SECONDS and len(page.text) < _PASSING_CHARS)):
        try:
            last, later = followed(visit.get(target), visit)
        except ToolError as error:
            if not page.text:
                raise
            remark = f"It leads on to {target}, which was not read: {error}"
        else:
            said = page.text if seconds and page.text != later.text else ""
            return last, later._replace(
                text=f"{said}\n[It leads on to {target}, which follows.]\n\n{later.text}".lstrip()
            )
    if not (target or page.text):
        raise ToolError(f"{got.url} has no text. It may need JavaScript.")
    return got, page._replace(text=f"{page.text}\n\n[{remark}]".lstrip()) if target else page


def _leads_to(url: str, refresh: str) -> tuple[int, str]:
    with suppress(ValueError):
        if found := _REFRESH.match(refresh):
            return int(found[1]), urldefrag(urljoin(url, found[2].strip())).url
    return 0, ""


def _read(got: Download, guard: AddressGuard) -> Page:
    labels = re.findall(r"charset\s*=\s*[\\\"']*([\w-]+)", f"{got.content_type} {got.body[:4096]!r}", re.IGNORECASE)
    declared = [label for label in labels if label.lower() not in ("iso-8859-1", "latin1")]  # many servers' default
    text, kind = decode(got.body, declared[0] if declared else None), got.content_type.lower()
    if text is None or re.match(r"(image|audio|video)/|application/(pdf|zip)", kind):
        raise ToolError(f"{got.url} is not a page of text ({kind or 'no type given'}).")
    if "html" in kind or (not kind and re.search(r"<(html|body|p|meta)\b", text[:2000], re.IGNORECASE)):
        return visible_page(text, got.url, partial(_style_sheets, got.url, guard))
    return Page(text.strip())


def _style_sheets(url: str, guard: AddressGuard, addresses: list[str]) -> list[str]:
    """The site's own style sheets, as far as they come quickly."""

    def rules_at(address: str) -> str:
        try:
            return Visit(guard, _SHEET_SECONDS).get(address).body.decode(errors="replace")
        except ToolError:
            return ""

    own = [each for each in addresses if urlsplit(each).netloc == urlsplit(url).netloc][-_MOST_SHEETS:]
    return [fetching.result() for fetching in [Background(partial(rules_at, each)) for each in own]]
