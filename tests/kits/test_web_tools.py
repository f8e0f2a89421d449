"""Weather, time and search, against loopback stand-ins that behave as the services document."""

import json
from pathlib import Path

import pytest
from scripted_server import Raw, whole

from longrein import ToolError
from longrein.kits.basics.times import time_now
from longrein.kits.weather.forecast import WMO_CODES, Weather
from longrein.kits.web.search import WebSearch

RECORDED = Path(__file__).parents[3] / "shared/data/geo"

GAZETTEER = {
    "zh": [
        ("北京", "PPL", None, "重庆市", "中国", "CN"),
        ("北京市", "PPLC", 18_960_744, "北京市", "中国", "CN"),
        ("苏州", "PPL", None, "安徽", "中国", "CN"),
        ("苏州", "PPLA2", 6_715_559, "江苏省", "中国", "CN"),
        ("江苏", "PPL", None, "江西", "中国", "CN"),
        ("朝阳", "PPLA2", 410_005, "辽宁", "中国", "CN"),
        ("朝阳区", "PPLA3", 300_000, "北京市", "中国", "CN"),
        ("吉林市", "PPLA2", 1_895_865, "吉林", "中国", "CN"),
        ("纽约", "PPL", 8_804_190, "纽约州", "美国", "US"),
    ],
    "en": [
        ("New York Mills", "PPL", 3327, "Minnesota", "United States", "US"),
        ("New York", "PPL", 8_804_190, "New York", "United States", "US"),
        ("Paris", "PPLA2", 24_782, "Texas", "United States", "US"),
        ("Paris", "PPLC", 2_138_551, "Île-de-France", "France", "FR"),
    ],
}


def geocode(query, _):
    name, fields = query["name"].casefold(), ("name", "feature_code", "population", "admin1", "country", "country_code")
    rows = [
        row
        for row in GAZETTEER[query["language"]]
        if row[0].casefold() == name or (len(name) > 2 and row[0].casefold().startswith(name))
    ]
    results = [{k: v for k, v in zip(fields, row, strict=True) if v} | {"latitude": 1, "longitude": 2} for row in rows]
    return {"results": results} if results else {"generationtime_ms": 0.3}


@pytest.fixture
def weather(server):
    server.routes["/v1/search"] = geocode
    server.routes["/v1/forecast"] = lambda query, _: {
        "current": {"temperature_2m": {"celsius": 0, "fahrenheit": 32}[query["temperature_unit"]], "weather_code": 97},
        "daily": {"time": ["2026-12-25", "2026-12-26"], "temperature_2m_max": [3.1, None], "weather_code": [0, 42]},
    }
    return Weather(server.origin, server.origin)


@pytest.mark.parametrize(
    ("asked", "place"),
    [
        *(
            (asked, "New York, United States")
            for asked in ("New York", "new york city", "New York, NY", "New York, USA")
        ),
        *(
            (asked, "苏州, 江苏省, 中国")
            for asked in ("苏州", "苏州 江苏", "江苏 苏州", "江苏苏州", "江苏省苏州市", "苏州市，中国")
        ),
        *((asked, "北京市, 中国") for asked in ("北京", "北京市", "中国北京")),
        *((asked, "Paris, Texas, United States") for asked in ("Paris, Texas", "Paris TX")),
        ("Paris", "Paris, Île-de-France, France"),
        ("苏州 安徽", "苏州, 安徽, 中国"),
        ("北京市朝阳区", "朝阳区, 北京市, 中国"),
        ("吉林", "吉林市, 吉林, 中国"),
        ("美国纽约", "纽约, 纽约州, 美国"),
    ],
)
def test_the_right_place_is_chosen_and_shown(weather, asked, place):
    assert weather.weather_now(asked)["place"] == place


@pytest.mark.parametrize(
    ("asked", "told"), [("Atlantis", "No place named"), ("Paris, Peru", "nearest names"), (" ", "one city")]
)
def test_no_other_place_is_passed_off(weather, asked, told):
    with pytest.raises(ToolError, match=told):
        weather.weather_now(asked)


def test_values_have_units_words_and_a_credit(weather):
    now = weather.weather_now("Paris", "fahrenheit")
    assert now["temperature"] == 32
    assert now["unit"] == "°F"
    assert (now["weather"]) == ("heavy thunderstorm")
    assert "Open-Meteo.com" in now["source"]
    assert weather.weather_forecast("苏州", 2)["days"] == [
        {"date": "2026-12-25", "weather": "晴", "high": 3.1},
        {"date": "2026-12-26", "weather": "未知（WMO 代码 42）"},
    ]
    assert [*WMO_CODES] == [
        0,
        1,
        2,
        3,
        45,
        48,
        51,
        53,
        55,
        56,
        57,
        61,
        63,
        65,
        66,
        67,
        71,
        73,
        75,
        77,
        80,
        81,
        82,
        85,
        86,
        95,
        96,
        97,
        99,
    ]


def test_the_services_reason_is_passed_on(weather, server):
    server.routes["/v1/forecast"] = whole({"error": True, "reason": "Daily API request limit exceeded."}, 429)
    with pytest.raises(ToolError, match="HTTP 429: Daily API request limit exceeded"):
        weather.weather_now("Paris")


@pytest.mark.skipif(not RECORDED.is_dir(), reason="recorded Open-Meteo replies are not part of the project")
def test_recorded_replies(weather, server):
    server.routes["/v1/search"] = json.loads((RECORDED / "geocoding_hollywood_20.json").read_text())
    assert weather.weather_now("Hollywood, FL")["place"] == "Hollywood, Florida, United States"


@pytest.mark.parametrize(
    ("zone", "offset"),
    [("Asia/Shanghai", "+08:00"), ("北京", "+08:00"), ("tokyo", "+09:00"), ("UTC-3:30", "-03:30"), ("utc", "+00:00")],
)
def test_time_zones(zone, offset):
    assert time_now(zone)["time"].endswith(offset)


@pytest.mark.parametrize("zone", ["Asia/Shangai", "../../etc/passwd"])
def test_an_unknown_zone_gets_a_suggestion(zone):
    with pytest.raises(ToolError, match="IANA name such as"):
        time_now(zone)


def searcher(server, service):
    chosen = {"searxng_url": server.origin} if service == "searxng" else {f"{service}_key": "search-key"}
    return WebSearch(tavily_url=server.origin, bocha_url=server.origin, **chosen)


HIT = {"title": "T", "url": "https://a.example", "content": "Some\n text"}


@pytest.mark.parametrize(
    ("service", "path", "sent", "reply"),
    [
        ("tavily", "/search", {"query": "a&b 中", "max_results": 1}, {"results": [HIT, HIT]}),
        ("searxng", "/search", {"q": "a&b 中", "format": "json"}, {"results": [HIT, HIT]}),
        (
            "bocha",
            "/v1/web-search",
            {"query": "a&b 中", "count": 1, "summary": True},
            {"data": {"webPages": {"value": [{"name": "T", "url": HIT["url"], "summary": "Some text"}]}}},
        ),
    ],
)
def test_each_search_service(server, service, path, sent, reply):
    seen = []
    server.routes[path] = lambda request, headers: seen.append((request, headers["Authorization"])) or reply
    found = searcher(server, service).web_search("a&b 中", 1).value
    assert found == {"results": [{"title": "T", "url": "https://a.example", "snippet": "Some text"}]}
    assert seen == [(sent, None if service == "searxng" else "Bearer search-key")]


@pytest.mark.parametrize(
    ("service", "reply", "told"),
    [
        ("tavily", whole({}, 401), "TAVILY_API_KEY"),
        ("tavily", whole({"detail": {"error": "Slow down"}}, 429), "Slow down"),
        ("searxng", Raw([b"<html>"], 403), "search.formats"),
        ("searxng", Raw([b"<html>"]), "JSON"),
        ("searxng", {"results": [], "unresponsive_engines": [["brave", "timeout"]]}, "not answering"),
        ("bocha", {"code": 403, "msg": "余额不足"}, "余额不足"),
    ],
)
def test_a_failure_is_one_sentence(server, service, reply, told):
    server.routes["/search"] = server.routes["/v1/web-search"] = reply
    with pytest.raises(ToolError, match=rf"\A[^\n]*{told}[^\n]*\.\Z"):
        searcher(server, service).web_search("x")


def test_a_service_that_is_down(make_server):
    server = make_server()
    server.close()
    with pytest.raises(ToolError, match="could not be reached"):
        searcher(server, "searxng").web_search("x")


def test_the_keyless_search(monkeypatch):
    """ddgs has no address to point at loopback, so its one method is replaced."""
    from ddgs.ddgs import DDGS
    from ddgs.exceptions import DDGSException

    def text(self, query, region, max_results):
        if region != "cn-zh":
            raise DDGSException("No results found.")
        return [{"title": "T", "href": "https://a.example", "body": "B"}]

    monkeypatch.setattr(DDGS, "text", text)
    assert WebSearch().web_search("苏州").value["results"][0]["url"] == "https://a.example"
    with pytest.raises(ToolError, match="found nothing or was blocked"):
        WebSearch().web_search("x")
