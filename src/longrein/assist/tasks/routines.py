"""Makes and manages routines. The model fills in a form, and code writes the cron line and copies the addresses."""

import re
from datetime import date, timedelta

from longrein.assist.checks.answers import not_done
from longrein.assist.desk import Desk, form_of
from longrein.assist.prompts import FORMS
from longrein.core.messages import Json
from longrein.core.tokens import clip
from longrein.machine import lenient_json
from longrein.machine.language import in_chinese
from longrein.machine.places import HANDLE, MAILBOX
from longrein.machine.text import paragraphs
from longrein.tools.routines import IN_A_ROUTINE

_OF_TIMES = re.compile(
    r"(?i)\b(every|each|daily|weekly|monthly|hourly|nightly|\w+days|routines?|schedul\w+|remind\w*|pause|resume)\b"
    r"|每|天天|定[时期]|例行|提醒|暂停|恢复|任务|[日周月]报"
)
_WEEKDAYS = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"]
_DAYS = {"every day": "* * *", "working days": "* * 1-5", "last day of the month": "L * *"}
_DAYS |= {f"every {name}": f"* * {number}" for number, name in enumerate(_WEEKDAYS)}
_DAYS |= {f"day {number} of the month": f"{number} * *" for number in range(1, 32)}
_INTERVALS = {"every hour": "1h"} | {f"every {n} hours": f"{n}h" for n in (2, 3, 4, 6, 8, 12)}
_INTERVALS |= {f"every {n} minutes": f"{n}m" for n in (5, 10, 15, 20, 30)}
_ONCE = {"today only": 0, "tomorrow only": 1}
_WHEN: dict[str, Json] = {
    "days": {"enum": [*_DAYS, *_INTERVALS, *_ONCE, "not said", "other"]},
    "time": {"type": "string", "pattern": "^(([01][0-9]|2[0-3]):[0-5][0-9])?$"},
}


def see_to_routines(desk: Desk) -> str | None:
    """The answer, or None if the request is about no routine."""
    if "routine" not in desk.offered or IN_A_ROUTINE in desk.run.state.data or not desk.host.routines.of:
        return None
    request, has_a_time = f"Request: {clip(desk.question, 200)}", _OF_TIMES.search(desk.question)
    was_asked = "routine 1" in desk.run.state.asides  # before it removed the last one
    if not (has_a_time or was_asked or desk.host.routines.of(desk.host.boundary).jobs()):
        return None
    if (wish := desk.classify(FORMS["routine"], request)) == "other" or (wish == "add" and not has_a_time):
        return None
    if wish == "add":
        return _add(desk, request)
    if (result := desk.call("routine", do="list")).outcome != "ok":  # as in a private session
        return not_done(desk, result) if wish == "list" else None
    routines = lenient_json.parse(result.text)[0]["routines"]
    if wish == "list" or not routines:
        listed = "\n\n".join(_described(desk, *each) for each in routines.items())
        return listed or (desk.words("You have no routines.", "你还没有定时任务。") if wish == "list" else None)
    choices = "\n".join(
        f"{name}: {clip(each.get('prompt', ''), 30)} ({''.join(each.get('next', [])[:1])[11:] or 'paused'})"
        for name, each in routines.items()
    )
    name = desk.choose(FORMS["which routine"], paragraphs(choices, request), [*routines, "none of them"])
    if name not in routines:
        return None
    if wish != "change":
        return _done(desk, do=wish, name=name)
    form, old = _form(desk, request), routines[name].get("cron", "").split()
    time, days = (f"{old[1]}:{old[0]}", " ".join(old[2:])) if len(old) == 5 else ("09:00", "")
    when = _cron(desk, form.get("days", ""), form.get("time") or time, days if form.get("time") else "")
    changes = ({"when": when} if when else {}) | _places(desk)
    return _done(desk, do="change", name=name, **changes) if changes else _unclear(desk)


def _add(desk: Desk, request: str) -> str:
    form = _form(desk, request)
    if not (when := _cron(desk, form.get("days", ""), form.get("time") or "09:00")) or not form["work"].strip():
        return _unclear(desk)
    # A small model's rewording drops conditions, so what it has not copied gives way to the whole request.
    work = form["work"].strip(" .。")
    work = work if work.lower() in desk.question.lower() else desk.question
    name = "-".join(re.findall(r"\w+", work.lower())[:4])[: 12 if desk.is_in_chinese else 40] or "routine"
    prompt = (
        desk.words(f"Say just this: Reminder: {work}", f"只说这一句：提醒：{work}") if form["is_reminder"] else work
    )
    return _done(desk, do="add", name=name, when=when, prompt=prompt, quiet=form["only_if_any"], **_places(desk))


def _form(desk: Desk, request: str) -> Json:
    flag = {"type": "boolean"}
    schema = form_of(**_WHEN, work={"type": "string", "maxLength": 400}, only_if_any=flag, is_reminder=flag)
    return desk.fill(FORMS["routine form"], request, schema) or {}


def _cron(desk: Desk, days: str, time: str, days_so_far: str = "") -> str:
    hour, minute = (part.removeprefix("0") or "0" for part in time.split(":"))
    if days in _INTERVALS:
        return f"@every {_INTERVALS[days]}"
    if days in _ONCE:
        today = date.fromisoformat(desk.look("date", lambda: date.today().isoformat()))
        return f"@at {today + timedelta(_ONCE[days])} {time}"
    line = days_so_far if days == "not said" else _DAYS.get(days)
    return f"{minute} {hour} {line}" if line else ""


def _places(desk: Desk) -> Json:
    named = [*MAILBOX.findall(desk.question), *HANDLE.findall(desk.question)]
    return {"to": named} if named else {}


def _done(desk: Desk, **arguments: object) -> str:
    if (result := desk.call("routine", **arguments)).outcome != "ok":
        return not_done(desk, result)
    said, name = lenient_json.parse(result.text)[0], str(arguments["name"])
    if arguments["do"] == "remove":
        return desk.words(f"I have removed {name}.", f"已删除 {name}。")
    lines = [said["result"]] if arguments["do"] == "run" else said["tell_the_user"]
    described = _described(desk, name, said["saved"]) if "saved" in said else ""
    return paragraphs(described, *map(in_chinese if desk.is_in_chinese else str, lines))


def _described(desk: Desk, name: str, routine: Json) -> str:
    coming = next(iter(routine.get("next", ())), "")
    lines = [
        desk.words("Paused", "已暂停") if routine.get("paused") else "",
        coming and desk.words(f"Next: {coming}", f"下次：{in_chinese(coming)}") + f" ({routine['zone']})",
        *(desk.words(f"To: {place}", f"发送到：{place}") for place in routine.get("to", ())),
        routine.get("problem", ""),
    ]
    return "\n".join([f"**{name}**: {routine.get('prompt', '')}", *(f"- {line}" for line in lines if line)])


def _unclear(desk: Desk) -> str:
    return desk.words(
        "I could not work out when, so nothing is changed. Give one kind of day and one time: every Monday at 9.",
        "我没能确定时间，所以没有做任何改动。请给出一种日期和一个时刻，例如：每周一 9:00。",
    )
