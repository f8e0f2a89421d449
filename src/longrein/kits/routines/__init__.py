"""Routines, made and managed in a sentence."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from longrein.core.abort import Abort
from longrein.core.errors import LongreinError, StoreError, ToolError
from longrein.core.messages import Json
from longrein.core.run import Run
from longrein.core.words import say
from longrein.machine.language import in_chinese, speaks_chinese
from longrein.machine.places import handle_of
from longrein.machine.text import is_mostly_chinese
from longrein.store.schedules import Job
from longrein.tools.kit import Host, Kit
from longrein.tools.routines import IN_A_ROUTINE, Routines
from longrein.tools.tool import Tool
from longrein.tools.traits import Action

Verb = Literal["list", "add", "change", "pause", "resume", "run", "remove"]
_WHEN = "A cron line, '@every 2h', or '@at 2027-03-01 09:00' for just once"
_TO = "Each a mail address or KIND:ADDRESS as the user wrote it, or 'here' for this chat, which is the default"


class RoutineTool(Struct, frozen=True):
    host: Host

    def routine(
        self,
        do: Verb,
        run: Run | None,
        abort: Abort,
        name: str = "",
        when: Annotated[str, _WHEN] = "",
        prompt: Annotated[str, "One run's work, to be understood alone, without its time or sending"] = "",
        to: Annotated[list[str] | None, _TO] = None,
        zone: Annotated[str, "Only if the user names one"] = "",
        quiet: Annotated[bool | None, "Send nothing when there is nothing to report"] = None,
    ) -> Json:
        """Have work done at set times, and its answer and files delivered. To change one, give only what changes."""
        with _as_tool_errors():
            routines = self._routines()
            if do == "list":
                return {"routines": routines.listed()}
            if run is None:
                raise ToolError("It can only be called from within a run. Use: longrein schedule")
            if do == "remove":
                routines.remove(name)
                return {"removed": name}
            if do == "run":
                return {"result": routines.run_now(name, abort)}
            given = {"do": do, "name": name, "when": when, "prompt": prompt, "to": to, "zone": zone, "quiet": quiet}
            routines.save(name, job := self._job(given, run))
            return {"saved": routines.listed()[name], "tell_the_user": routines.caveats(job)}

    def action(self, arguments: Json, run: Run) -> Action:
        """Everything but a list asks. No rule and no grant stands in for a look at the times and the places."""
        do, name = arguments["do"], arguments.get("name", "")
        if do == "list":
            return Action(do, title=say("routine.list"), grant="the list of routines")
        if len(run.lineage) > 1 or IN_A_ROUTINE in run.state.data:
            raise ToolError("Only the user's own request can do that. Do the work itself, once, now.")
        with _as_tool_errors():
            job = self._job(arguments, run)
            lines = self._described(name, job, run, has_times=do in ("add", "change", "resume"))
        is_chinese = is_mostly_chinese(run.state.input) or speaks_chinese()
        preview = [*map(in_chinese if is_chinese else str, lines), "", job.prompt or " ".join(job.sources)]
        return Action(name, asks=True, title=say(f"routine.{do}", name), preview="\n".join(preview))

    def _job(self, arguments: Json, run: Run) -> Job:
        """The routine as the call would leave it."""
        routines, do, name = self._routines(), arguments["do"], arguments.get("name", "")
        jobs, chat = routines.jobs(), routines.chat_of(run.session_id)
        if do == "add" and name in jobs:
            raise ToolError(f"There is a routine {name} already. Change it, or choose another name.")
        if do != "add" and name not in jobs:
            raise ToolError(f"There is no routine {name!r}. There are: {', '.join(jobs) or 'none'}.")
        job = jobs.get(name) or Job("", "", to=(chat,) if chat else (), chat=chat)
        if do not in ("add", "change"):
            return replace(job, paused={"pause": True, "resume": False}.get(do, job.paused))
        if (to := arguments.get("to")) is not None:
            job = replace(job, to=tuple(dict.fromkeys(routines.place_for(each, run.session_id) for each in to)))
        job = replace(
            job,
            cron=arguments.get("when", "").strip() or job.cron,
            zone=arguments.get("zone") or job.zone or routines.local_zone(),
            prompt=self.host.secrets.redact(arguments.get("prompt", "").strip()) or job.prompt,
            quiet=job.quiet if arguments.get("quiet") is None else arguments["quiet"],
        )
        if not (job.cron and (job.prompt or job.sources)):
            raise ToolError("A routine needs a name, when and a prompt.")
        return job

    def _described(self, name: str, job: Job, run: Run, has_times: bool) -> list[str]:
        routines = self._routines()
        # From the start of the run, since a preview that changed with the clock would be asked about again.
        times = routines.coming(name, job, run.state.started_at) if has_times else []
        here = routines.chat_of(run.session_id)
        places = [say("routine-to-here") if each == here else say("routine-to", handle_of(each)) for each in job.to]
        return [
            *([say("routine-times", job.zone), *(f"  {each}" for each in times)] if times else []),
            *(places or [say("routine-to-nowhere")]),
            *[say("routine-is-quiet")] * job.quiet,
            *(routines.caveats(job) if has_times else []),
        ]

    def _routines(self) -> Routines:
        if not self.host.routines.of:
            raise ToolError("Routines are run by the service, and this agent has none.")
        return self.host.routines.of(self.host.boundary)


@contextmanager
def _as_tool_errors() -> Iterator[None]:
    try:
        yield
    except (ToolError, StoreError):
        raise
    except LongreinError as error:
        raise ToolError(str(error)) from None


def _tools(host: Host) -> list[Tool[..., Any]]:
    made = RoutineTool(host)
    return [
        Tool(
            made.routine,
            network=True,  # a private session's words must not get into a prompt that another model will read
            outside_text=False,
            repeatable=True,
            timeout=math.inf,
            action=made.action,
            is_relevant=lambda: host.routines.of is not None,
        )
    ]


kit = Kit("routines", _tools)
