"""Turns what people call a place into one place of Open-Meteo's gazetteer."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterator

from longrein.core.errors import ToolError
from longrein.core.messages import Json
from longrein.machine.patterns import lazy_pattern
from longrein.machine.text import has_chinese

MAX_NAME_CHARS = 100

_SUFFIX = lazy_pattern("(?<=..)(特别行政区|自治[区州县]|地区|新区|省|市|区|县)$")
_REGIONS = (
    "中国|内蒙古|黑龙江|河北|山西|辽宁|吉林|江苏|浙江|安徽|福建|江西|山东|河南|湖北|湖南|广东|广西|海南|四川|贵州|云南|"
    "西藏|陕西|甘肃|青海|宁夏|新疆|台湾|北京|上海|天津|重庆|美国|英国|法国|德国|日本|韩国|加拿大|意大利|俄罗斯|澳大利亚"
)
_LEADING_REGION = lazy_pattern(f"^((?:{_REGIONS})(?:省|市|.{{0,3}}自治区)?+|.{{2,4}}?[省市])(?=..)")
_SEAT_BONUS = {"PPLC": 2.0, "PPLA": 1.5, "PPLA2": 1.0, "PPLA3": 0.5}
_COUNTRY_CODES = {"usa": "us", "america": "us", "uk": "gb", "britain": "gb", "uae": "ae", "prc": "cn"}
_US_STATES = (
    "al alabama,ak alaska,az arizona,ar arkansas,ca california,co colorado,ct connecticut,de delaware,"
    "dc districtofcolumbia,fl florida,ga georgia,hi hawaii,id idaho,il illinois,in indiana,ia iowa,ks kansas,"
    "ky kentucky,la louisiana,me maine,md maryland,ma massachusetts,mi michigan,mn minnesota,ms mississippi,"
    "mo missouri,mt montana,ne nebraska,nv nevada,nh newhampshire,nj newjersey,nm newmexico,ny newyork,"
    "nc northcarolina,nd northdakota,oh ohio,ok oklahoma,or oregon,pa pennsylvania,ri rhodeisland,"
    "sc southcarolina,sd southdakota,tn tennessee,tx texas,ut utah,vt vermont,va virginia,wa washington,"
    "wv westvirginia,wi wisconsin,wy wyoming"
)
_STATE_NAMES = {entry[:2]: entry[3:] for entry in _US_STATES.split(",")}

Lookup = Callable[[str, str], list[Json]]


def find_place(text: str, lookup: Lookup) -> Json:
    """The best place for `text`. `lookup(name, language)` asks the gazetteer."""
    text = " ".join(unicodedata.normalize("NFKC", text).split())
    if not 0 < len(text) <= MAX_NAME_CHARS:
        raise ToolError(f"Give the name of one city, in at most {MAX_NAME_CHARS} characters.")
    elsewhere: list[Json] = []
    for name, regions in _readings(text):
        language = "zh" if has_chinese(name) else "en"
        places: list[Json] = []
        for spelling in _spellings(name):
            places += [place for place in lookup(spelling, language) if {"latitude", "longitude"} <= place.keys()]
            if any(_is_notable(place) and _lies_in(place, regions) for place in places):
                break
        if fitting := [place for place in places if _lies_in(place, regions)]:
            return max(fitting, key=lambda place: _rank(place, name))
        elsewhere += places
    if elsewhere:
        listed = "; ".join(dict.fromkeys(map(label, elsewhere[:5])))
        raise ToolError(f"No place fits {text!r}. Ask for one city at a time. The nearest names are: {listed}.")
    raise ToolError(f"No place named {text!r} was found. Try its English or pinyin name, or the nearest city.")


def label(place: Json) -> str:
    parts = (place.get("name"), place.get("admin1"), place.get("country") or place.get("country_code"))
    return ", ".join(dict.fromkeys(str(part) for part in parts if part))


def _readings(text: str) -> Iterator[tuple[str, list[str]]]:
    """Ways to split the text into a name and the regions that hold it, likeliest first."""
    if not has_chinese(text):
        name, *regions = [part.strip() for part in text.split(",") if part.strip()] or [text]
        yield name, regions
        words = name.split()
        for count in range(len(words) - 1, max(0, len(words) - 4), -1):
            rest = " ".join(words[count:])
            yield " ".join(words[:count]), regions if rest.lower() == "city" else [rest, *regions]
        return
    parts = re.findall(r"[^\s,、/·()]+", text)
    if len(parts) == 1:
        yield text, []
    parts = [piece for part in parts for piece in _split_regions(part)]
    if len(parts) > 1:
        # Either order is usual (苏州 江苏, 江苏 苏州), and a province may share its name with a village.
        parts.reverse()
        for name in sorted(parts, key=lambda part: bool(re.fullmatch(f"({_REGIONS}).?", part)))[:3]:
            yield name, [part for part in parts if part != name]


def _split_regions(text: str) -> list[str]:
    region = _LEADING_REGION.match(text)
    return [region[0], *_split_regions(text[region.end() :])] if region else [text]


def _spellings(name: str) -> list[str]:
    """The spellings to look up. The gazetteer has one Chinese name for each place, with its suffix or without."""
    bare = _SUFFIX.sub("", name)
    return list(dict.fromkeys([bare, name, f"{bare}市"])) if has_chinese(name) else [name]


def _lies_in(place: Json, regions: list[str]) -> bool:
    names = [_key(place[key]) for key in ("admin1", "admin2", "admin3", "country") if place.get(key)]
    if not place.get("admin1") and not place.get("country"):  # the gazetteer does not say, so nothing contradicts
        return True
    code = str(place.get("country_code", "")).lower()
    return all(
        _COUNTRY_CODES.get(region, region) == code
        or (code == "us" and _STATE_NAMES.get(region) in names)
        or any(name.startswith(region) or region.startswith(name) for name in names if not _is_code(region))
        for region in map(_key, regions)
    )


def _is_code(region: str) -> bool:
    return region.isascii() and len(region) <= 2


def _is_notable(place: Json) -> bool:
    return place.get("feature_code") in ("PPLC", "PPLA", "PPLA2") or (place.get("population") or 0) > 500_000


def _rank(place: Json, name: str) -> float:
    name_bonus = 2.5 if _key(place.get("name", "")) == _key(name) else 0
    size = math.log10((place.get("population") or 0) + 1)
    return name_bonus + size + _SEAT_BONUS.get(place.get("feature_code", ""), 0)


def _key(name: str) -> str:
    letters = unicodedata.normalize("NFKD", _SUFFIX.sub("", name)).casefold()
    return "".join(letter for letter in letters if letter.isalnum())
