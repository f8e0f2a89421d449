import re
from datetime import UTC, datetime, timedelta, tzinfo
from datetime import timezone as fixed_offset
from typing import Annotated

from longrein.core.errors import ToolError
from longrein.tools.tool import tool

_OTHER_NAMES = {
    **dict.fromkeys(("beijing", "china", "北京", "北京时间", "中国", "上海"), "Asia/Shanghai"),
    "香港": "Asia/Hong_Kong",
    "台北": "Asia/Taipei",
    "东京": "Asia/Tokyo",
    "新加坡": "Asia/Singapore",
    "伦敦": "Europe/London",
    "巴黎": "Europe/Paris",
    "纽约": "America/New_York",
    "洛杉矶": "America/Los_Angeles",
}


@tool(read_only=True)
def time_now(timezone: Annotated[str, "Such as Asia/Tokyo; the user's own if left out"] = "") -> dict[str, str]:
    """The current date and time."""
    now = datetime.now(UTC).astimezone(_zone(timezone.strip()))
    return {"time": now.isoformat(timespec="seconds"), "weekday": f"{now:%A}", "timezone": str(now.tzinfo)}


def _zone(name: str) -> tzinfo | None:
    if name.lower() in ("", "local"):
        return None
    offset = re.fullmatch(r"(?:UTC|GMT)? ?([+-])(0?\d|1[0-4])(?::?([0-5]\d))?", name, re.IGNORECASE)
    if offset:
        return fixed_offset(int(f"{offset[1]}1") * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)))
    from difflib import get_close_matches
    from zoneinfo import ZoneInfo, available_timezones

    known = sorted(available_timezones(), reverse=True)
    zones = {zone.rpartition("/")[2].lower(): zone for zone in known} | {zone.lower(): zone for zone in known}
    key = name.lower().replace(" ", "_")
    if zone := zones.get(key) or _OTHER_NAMES.get(key.rpartition("/")[2]):
        return ZoneInfo(zone)
    near = [zones[match] for match in get_close_matches(key, zones, 2)] or ["Europe/Paris"]
    raise ToolError(f"Unknown time zone {name!r}. Use an IANA name such as {' or '.join(near)}, or UTC+8.")
