"""A fetched page reads as a person sees it."""

import re

import pytest
from scripted_server import Raw

from longrein import ToolError

PROSE = "<p>" + "The ferry leaves at nine, and returns in the evening. " * 8 + "</p>"


def html(text, **headers):
    return Raw([text.encode()], headers={"Content-Type": "text/html"} | headers)


@pytest.fixture
def site(make_server, monkeypatch):
    site = make_server()
    monkeypatch.setenv("LONGREIN_FETCH_ALLOW", site.origin)
    return site


@pytest.fixture
def seen(site, use):
    def fetch(page, **options):
        site.routes["/a"] = html(page) if isinstance(page, str) else page
        return use("web_fetch", url=f"{site.origin}/a", **options).replace(site.origin, "")

    return fetch


@pytest.mark.parametrize(
    ("part", "text"),
    [
        ("<ul><li><a href='/n/1'> Berth 1 </a> 2027-01-02</ul>", "- [Berth 1](/n/1) 2027-01-02"),
        ("<aside class=sidebar>Recalled</aside>", "Recalled"),
        ("<div id=comments><div class=reply>Same here</div></div>", "Same here"),
        ("<article><footer>Corrected on Monday</footer></article>", "Corrected on Monday"),
        ("<div class=menu>Soup 5</div>", "Soup 5"),
        ("<details><summary>Refunds</summary>Within a week</details>", "Refunds\nWithin a week"),
        ("<button aria-controls=t>More</button><div id=t hidden>Dogs are free</div>", "Dogs are free"),
        ("<div style='font-size:0'><b style='font-size:14px'>Open</b></div>", "Open"),
        ("<h2 style='opacity:0;transform:translateY(9px)'>Welcome</h2>", "## Welcome"),
        ("<style>.t{display:none}.t.on{display:block}</style><p class='t on'>Today<p class=t>MARKER", "Today"),
        ("<style>@media (max-width:600px){.w{display:none}}</style><p class=w>Wide", "Wide"),
        (
            "<style>.price .was{text-decoration:line-through red}</style><p class=price><b class=was>80</b> 65",
            "~~80~~ 65",
        ),
        ("<s>80</s> <del>70</del> <span class=line-through>66</span> 65", "~~80~~ ~~70~~ ~~66~~ 65"),
        ("<ol start=7><li>Pay<ol type=a><li>cash<li>card</ol><li>Board</ol>", "7. Pay\n  a. cash\n  b. card\n8. Board"),
        ("<style>ol{list-style-type:cjk-ideographic}</style><ol><li>总则<li>附则</ol>", "一. 总则\n二. 附则"),
        ("<pre>if a:\n    b()</pre>", "if a:\n    b()"),
        ("<table><tr><th>a<th>b<th>c<tr><td>1<td hidden>MARKER<td>3</table>", "| 1 |  | 3 |"),
        ("<p style='display:flex'><span>Qty 2</span><span>15.00</span>", "Qty 2 15.00"),
        ("<span class=room>Room 3</span><span class=time>14:00</span> <span>20</span><span>27</span>", "3 14:00 2027"),
        (
            "<style>.p{display:none} #t:checked ~ .p{display:block}</style><input id=t type=radio><p class=p>Panel",
            "Panel",
        ),
        ("<style>.h{display:none}.m{@media (width>=48rem){display:block}}</style><p class='h m'>Wide", "Wide"),
        ("<a href=#q>Why?</a><p id=q style='display:none'>Because", "Because"),
        ("<p style='visibility:hidden'><b style='visibility:visible'>Seen</b>", "Seen"),
        ("<select><option>S 5<option selected>L 9</select>", "S 5 / L 9 (chosen)"),
        ("<p class='hover:line-through'>Buy milk</p>!", "Buy milk\n!"),
        (
            "<ol style='list-style:none'><li>1.1 Scope</ol><ul style='list-style:decimal'><li>One</ul>",
            "\n1.1 Scope\n1. One",
        ),
        ("<div>Yes<footer>Ana</footer></div><div>No<footer>Bo</footer></div>", "Yes\nAna\nNo\nBo"),
        ("<a href=r.pdf><img alt=Report></a>", "[picture: Report]](/r.pdf)"),
        ("A<div style='height:0;overflow:hidden'><b>MARKER</b></div><p style='opacity:0'><b>MARKER</b></p>B", "AB"),
        ("<iframe src=/board></iframe>", "An embedded iframe (/board) was not read."),
        ("A<span hidden>MARKER</span><i style='display : NONE !important'>MARKER</i>B", "AB"),
        ("<style>#x,.y{visibility:hidden}</style>A<i id=x>MARKER</i><i class=y>MARKER</i>B", "AB"),
        ("A<i style='position:absolute;left:-9999px'>MARKER</i><i style='font-size:0px'>MARKER</i>B", "AB"),
        ("A<noscript>MARKER</noscript><dialog>MARKER</dialog><template>MARKER</template>B", "AB"),
    ],
    ids=lambda value: value[:24],
)
def test_what_is_seen_is_kept_and_what_is_hidden_is_not(seen, part, text):
    page = seen(f"<title>Ferry</title><body>{PROSE}{part}")
    assert text in page
    assert "MARKER" not in page


def test_menus_and_the_footer_are_named_with_a_way_to_get_them(seen):
    page = f"<div class=top-nav><a href=/x>Home</a></div><main>{PROSE}</main><footer>Closed on Sundays</footer>"
    first = seen(page)
    assert "Home" not in first
    assert seen(page, offset=int(re.search(r"offset=(\d+)", first)[1])) == "[Home](/x)\nClosed on Sundays"
    assert "ferry" in seen(f"<nav><a href=/x>Home</a>{PROSE}")


def test_an_article_that_waits_for_a_script_is_read_and_said_to_be_hidden(seen):
    page = seen(f"<h1>News</h1><div style='visibility:hidden'>{PROSE}<i hidden>MARKER</i></div>")
    assert "ferry" in page
    assert "hidden until" in page
    assert "MARKER" not in page


def test_a_price_that_a_linked_style_sheet_strikes_out_is_marked(seen, site):
    site.routes["/s.css"] = Raw(
        [b"@media screen{.was{display:none;text-decoration:line-through}}@media print{i{text-decoration:line-through}}"]
    )
    assert (
        seen("<link rel=stylesheet href=s.css><link rel=stylesheet href=gone.css><b class=was>80</b> <i>65")
        == "~~80~~ 65"
    )


@pytest.mark.parametrize(
    "door",
    [
        html("<meta content=\"0;URL='b'\" http-equiv=Refresh>"),
        html("<meta http-equiv=refresh content='3; url=/b'>We have moved."),
        html("Wait.", Refresh="0; url=/b"),
    ],
)
def test_a_refresh_is_followed(seen, site, door):
    site.routes["/b"] = html("Arrived")
    assert seen(door).endswith("Arrived")


def test_a_refresh_keeps_to_the_rules_on_addresses_and_redirects(seen, site):
    site.routes["/b"] = html("", Refresh="0; url=/a")
    assert seen(f"<meta http-equiv=refresh content='900; url=/out'>{PROSE}").endswith("it leads on to /out]")
    for target, said in (("http://10.0.0.5/", "private"), ("file:///notes.txt", "Only http"), ("/b", "redirects more")):
        with pytest.raises(ToolError, match=said):
            seen(f"<meta http-equiv=refresh content='0; url={target}'>")


def test_a_page_is_not_lost_to_its_refresh(seen):
    assert seen("<meta http-equiv=refresh content='5; url=/a#top'>All is well") == "All is well"
    assert re.fullmatch(r"Here\s+\[It leads on to /f, .* 404.*", seen("<meta http-equiv=refresh content='3;/f'>Here"))


def test_a_cookie_lasts_for_one_fetch_and_goes_only_to_its_own_host(seen, site, monkeypatch):
    cookies = []

    def door(query, headers):
        cookies.append(headers.get("Cookie"))
        onward = {"Location": "/a", "Set-Cookie": "seen=1"}
        if len(cookies) == 4:
            return Raw([], 302, {"Location": site.origin.replace("127.0.0.1", "localhost") + "/a"})
        return html("In") if len(cookies) in (2, 5) else Raw([], 302, onward)

    monkeypatch.setenv("LONGREIN_FETCH_ALLOW", "127.0.0.1,localhost")
    assert [seen(door), seen(door)] == ["In", "In"]
    assert cookies == [None, "seen=1", None, "seen=1", None]
