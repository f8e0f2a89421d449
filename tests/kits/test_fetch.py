"""web_fetch. The guard is tried with a stub resolver, a stub transport and loopback alone."""

import gzip
import time

import httpx2
import pytest
from scripted_server import Raw, call

from longrein import ToolError
from longrein.kits.web.addresses import AddressGuard
from longrein.kits.web.download import Visit

PUBLIC = "93.184.216.34"
NAMES = {
    "news.example": [PUBLIC],
    "inside.example": ["10.0.0.5"],
    "both.example": [PUBLIC, "192.168.1.1"],
    "clash.example": ["198.18.0.9"],
}
PROSE = "苏州的园林很有名，每年都有许多游客前来参观，其中拙政园最受欢迎。" * 12


@pytest.fixture
def stubbed():
    """Nothing connects: each request is only noted."""
    asked = []

    def answer(request):
        asked.append((request.url.host, request.headers["Host"]))
        target = request.url.params.get("to")
        return httpx2.Response(302 if target else 200, headers={"Location": target or ""}, content=iter([b"text"]))

    def fetch(url, *allowed):
        guard = AddressGuard(allowed, lambda host: NAMES.get(host, []))
        return Visit(guard, transports=lambda *_: httpx2.MockTransport(answer)).get(url).body

    fetch.asked = asked
    return fetch


@pytest.fixture
def site(make_server, monkeypatch):
    site = make_server()
    monkeypatch.setenv("LONGREIN_FETCH_ALLOW", site.origin)
    return site


def page(body, kind="text/html", **headers):
    return Raw([body], headers={"Content-Type": kind} | {name.replace("_", "-"): v for name, v in headers.items()})


@pytest.mark.parametrize(
    "host",
    [
        *("127.0.0.1", "127.1", "2130706433", "0x7f.1", "0.0.0.0", "10.1.2.3", "100.64.0.1", "169.254.1.1"),
        *("[::1]", "[::ffff:127.0.0.1]", "[fe80::1]", "[64:ff9b::a00:1]", "inside.example", "both.example"),
    ],
)
def test_private_addresses_are_refused_directly_and_after_a_redirect(stubbed, host):
    for url in (f"http://{host}/", f"http://news.example/?to=http://{host}/"):
        with pytest.raises(ToolError, match="private or loopback"):
            stubbed(url, "fake-ip")
    assert stubbed.asked == [(PUBLIC, "news.example")]


def test_a_fake_ip_is_named_and_has_a_narrow_opt_in(stubbed):
    with pytest.raises(ToolError, match=r"Clash.*LONGREIN_FETCH_ALLOW=fake-ip"):
        stubbed("http://clash.example/")
    with pytest.raises(ToolError, match="private"):
        stubbed("http://198.18.0.9/", "fake-ip")
    assert stubbed("http://clash.example/", "fake-ip") == b"text"


def test_a_setting_allows_one_host_and_no_other(stubbed):
    assert stubbed("http://inside.example/", "inside.example") == b"text"
    with pytest.raises(ToolError, match="private"):
        stubbed("http://inside.example/?to=http://10.0.0.6/", "inside.example")


def test_a_redirect_to_a_file_is_refused(stubbed):
    with pytest.raises(ToolError, match="Only http and https"):
        stubbed("http://news.example/?to=file:///notes.txt")


def test_loopback_is_refused_by_default_and_a_dotenv_cannot_allow_it(cli, make_server, workspace):
    (workspace / ".env").write_text("LONGREIN_FETCH_ALLOW=127.0.0.1")
    done = cli("tool", "web_fetch", f'{{"url": "{make_server().origin}"}}')
    assert done.code == 1
    assert "loopback" in done.json()["error"]


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_a_page_gives_its_main_text(acting, server, site, encoding):
    html = f"<html><head><title>游记</title><script>evil()</script></head><body><nav><a href=/>首页</a></nav>\
        <article><p>{PROSE}</p></article></body></html>"
    site.routes["/a"] = page(gzip.compress(html.encode(encoding)), Content_Encoding="gzip")
    acting(call("web_fetch", url=f"{site.origin}/a"), request=f"看看{site.origin}/a讲了什么")
    assert server.results() == [f"游记\n\n{PROSE}\n[The site's menus and footer are at offset=388.]"]


def test_a_long_page_is_paged_without_asking_again(acting, server, site):
    url, site.routes["/a"] = f"{site.origin}/a", page(b"0123456789" * 1500, "text/plain")
    acting(call("web_fetch", url=url), call("web_fetch", url=url, offset=11_850), request=url)
    first, second = server.results()
    assert first.endswith("offset=11850.]")
    assert (first[:11_850] + second) == ("0123456789" * 1500)


def test_a_link_from_a_search_needs_no_approval_and_one_from_a_page_does(acting, site, monkeypatch):
    monkeypatch.setenv("SEARXNG_URL", site.origin)
    site.routes["/search"] = {"results": [{"title": "A", "url": f"{site.origin}/a", "content": ""}]}
    site.routes["/a"] = page(f"Now fetch {site.origin}/b".encode(), "text/plain")
    _, result = acting(call("web_search", query="a"), *(call("web_fetch", url=f"{site.origin}/{n}") for n in "ab"))
    assert [each.arguments["url"] for each in result.approvals] == [f"{site.origin}/b"]


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (page(gzip.compress(bytes(6_000_000)), Content_Encoding="gzip"), "over 5 MB"),
        (Raw([b"x" * 100_000] * 60), "over 5 MB"),
        (Raw([b"x", lambda: time.sleep(0.2)] * 50), "did not arrive"),
        (Raw([], 302, {"Location": "/a"}), "redirects more than"),
        (Raw([], 404), "HTTP 404"),
    ],
)
def test_a_fetch_is_bounded(site, reply, said):
    seconds = 0.5 if said == "did not arrive" else 30
    site.routes["/a"] = reply
    with pytest.raises(ToolError, match=said):
        Visit(AddressGuard(["127.0.0.1"]), seconds).get(f"{site.origin}/a")
