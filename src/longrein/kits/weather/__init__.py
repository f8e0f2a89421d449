"""The weather now and to come."""

from typing import Any

from longrein.kits.weather.forecast import Weather
from longrein.machine.settings import Setting
from longrein.tools.kit import Host, Kit
from longrein.tools.tool import Tool

GEOCODING_URL = Setting("LONGREIN_GEOCODING_URL", "The origin of a self-hosted Open-Meteo's gazetteer")
FORECAST_URL = Setting("LONGREIN_FORECAST_URL", "The origin of its forecasts")


def _tools(host: Host) -> list[Tool[..., Any]]:
    geocoding = host.settings.url(GEOCODING_URL) or "https://geocoding-api.open-meteo.com"
    weather = Weather(geocoding, host.settings.url(FORECAST_URL) or "https://api.open-meteo.com")
    functions = (weather.weather_now, weather.weather_forecast)
    return [Tool(each, read_only=True, network=True, outside_text=False) for each in functions]


kit = Kit("weather", _tools, settings=[GEOCODING_URL, FORECAST_URL])
