"""The weather now and to come."""

from typing import Any

from longrein.guards.narrow.arguments import use
from longrein.guards.narrow.named import read_named_files
from longrein.host.settings import Setting
from longrein.kits.weather.forecast import Weather
from longrein.tools.desk import Desk, Work
from longrein.tools.kit import Host, Kit
from longrein.tools.tool import Tool

GEOCODING_URL = Setting("LONGREIN_GEOCODING_URL", "The origin of a self-hosted Open-Meteo's gazetteer")
FORECAST_URL = Setting("LONGREIN_FORECAST_URL", "The origin of its forecasts")


def _tools(host: Host) -> list[Tool[..., Any]]:
    geocoding = host.settings.url(GEOCODING_URL) or "https://geocoding-api.open-meteo.com"
    weather = Weather(geocoding, host.settings.url(FORECAST_URL) or "https://api.open-meteo.com")
    functions = (weather.weather_now, weather.weather_forecast)
    return [Tool(each, read_only=True, network=True, outside_text=False) for each in functions]


def _look_outside(desk: Desk) -> str | None:
    read_named_files(desk, "files_read")  # one may hold the places
    return use(desk, "weather_now", "weather_forecast")


_WEATHER = Work(
    "Get the weather in a place",
    ["Should I take an umbrella in Lisbon?", "南京和合肥哪儿更热？", "cities.txt 里那几个地方冷不冷"],
    _look_outside,
    needs=["weather_now", "weather_forecast"],
    doubt="Is it about the weather or the temperature?",
)
kit = Kit("weather", _tools, settings=[GEOCODING_URL, FORECAST_URL], work=[_WEATHER])
