"""Tasks that are one step of calls, and then an answer from their results."""

from longrein.assist.checks.answers import report
from longrein.assist.checks.arguments import calls_for, invented, make
from longrein.assist.desk import Desk
from longrein.assist.evidence.file_names import read_named_files


def use(desk: Desk, *names: str) -> str | None:
    """The answer from the calls that the model makes of these tools."""
    tools = [desk.registry.find(name) for name in names if name in desk.offered]
    listed = calls_for(desk, tools, least=1)
    # Beside a search, it may list the opening of a page whose address it has guessed.
    calls = [call for call in listed if call.name == listed[0].name or not invented(desk, call)]
    return report(desk) if make(desk, calls) else None


def tell_weather(desk: Desk) -> str | None:
    read_named_files(desk, "files_read")  # one may hold the places
    return use(desk, "weather_now", "weather_forecast")
