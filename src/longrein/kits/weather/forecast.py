"""Weather from Open-Meteo."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from longrein.core.errors import ToolError
from longrein.core.messages import Json
from longrein.kits.weather.places import find_place, label
from longrein.machine.json_parts import items
from longrein.machine.json_service import fetch_json
from longrein.machine.text import has_chinese

CREDIT = "Open-Meteo.com"

WMO_CODES = {
    0: ("clear", "晴"),
    1: ("mostly clear", "大部晴朗"),
    2: ("partly cloudy", "多云"),
    3: ("overcast", "阴"),
    45: ("fog", "雾"),
    48: ("rime fog", "冻雾"),
    51: ("light drizzle", "小毛毛雨"),
    53: ("moderate drizzle", "毛毛雨"),
    55: ("dense drizzle", "浓毛毛雨"),
    56: ("light freezing drizzle", "小冻毛毛雨"),
    57: ("dense freezing drizzle", "浓冻毛毛雨"),
    61: ("light rain", "小雨"),
    63: ("moderate rain", "中雨"),
    65: ("heavy rain", "大雨"),
    66: ("light freezing rain", "小冻雨"),
    67: ("heavy freezing rain", "大冻雨"),
    71: ("light snow", "小雪"),
    73: ("moderate snow", "中雪"),
    75: ("heavy snow", "大雪"),
    77: ("snow grains", "米雪"),
    80: ("light showers", "小阵雨"),
    81: ("moderate showers", "阵雨"),
    82: ("violent showers", "强阵雨"),
    85: ("light snow showers", "小阵雪"),
    86: ("heavy snow showers", "大阵雪"),
    95: ("thunderstorm", "雷暴"),
    96: ("thunderstorm with light hail", "雷暴伴小冰雹"),
    97: ("heavy thunderstorm", "强雷暴"),
    99: ("thunderstorm with heavy hail", "雷暴伴大冰雹"),
}

_CURRENT = {
    "temperature_2m": "temperature",
    "weather_code": "weather",
    "apparent_temperature": "feels_like",
    "relative_humidity_2m": "humidity_percent",
    "wind_speed_10m": "wind_kmh",
    "time": "local_time",
}
_DAILY = {
    "time": "date",
    "weather_code": "weather",
    "temperature_2m_max": "high",
    "temperature_2m_min": "low",
    "precipitation_probability_max": "precipitation_chance_percent",
    "precipitation_sum": "precipitation_mm",
}
_SIGNS = {"celsius": "°C", "fahrenheit": "°F"}

Unit = Literal["celsius", "fahrenheit"]


class Weather(Struct, frozen=True):
    geocoding_url: str
    forecast_url: str

    def weather_now(self, city: str, unit: Unit = "celsius") -> Json:
        """The current weather in one city."""
        heading, current = self._forecast(city, unit, "current", _CURRENT)
        return heading | _named(current, _CURRENT, city) | {"source": CREDIT}

    def weather_forecast(self, city: str, days: Annotated[int, Meta(ge=1, le=16)] = 3, unit: Unit = "celsius") -> Json:
        """The daily forecast for one city, starting today."""
        heading, daily = self._forecast(city, unit, "daily", _DAILY, forecast_days=days)
        columns = {name: values for name, values in daily.items() if isinstance(values, list)}
        rows = [
            _named(dict(zip(columns, row, strict=True)), _DAILY, city) for row in zip(*columns.values(), strict=False)
        ]
        return heading | {"days": rows, "source": CREDIT}

    def _forecast(self, city: str, unit: Unit, block: str, names: dict[str, str], **more: Any) -> tuple[Json, Json]:
        place = find_place(city, self._lookup)
        params = {
            "latitude": place["latitude"],
            "longitude": place["longitude"],
            "timezone": "auto",
            "temperature_unit": unit,
            block: ",".join(name for name in names if name != "time"),
        }
        values = fetch_json("Open-Meteo", f"{self.forecast_url}/v1/forecast", params=params | more).get(block)
        if not isinstance(values, dict):
            raise ToolError(f"Open-Meteo has no weather for {label(place)} just now.")
        return {"place": label(place), "unit": _SIGNS[unit]}, values

    def _lookup(self, name: str, language: str) -> list[Json]:
        params = {"name": name, "language": language, "count": 20}
        return items(fetch_json("Open-Meteo", f"{self.geocoding_url}/v1/search", params=params), "results")


def _named(values: Json, names: dict[str, str], city: str) -> Json:
    named = {ours: values[theirs] for theirs, ours in names.items() if values.get(theirs) is not None}
    if "weather" in named:
        code = named["weather"]
        english, chinese = WMO_CODES.get(code, (f"unknown (WMO code {code})", f"未知（WMO 代码 {code}）"))
        named["weather"] = chinese if has_chinese(city) else english
    return named
