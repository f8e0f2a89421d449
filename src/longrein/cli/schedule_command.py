"""`longrein schedule`: list, add, pause, resume, run and remove."""

import sys
from functools import partial
from shlex import quote

import click
from msgspec.structs import replace

from longrein.cli.commands import Group
from longrein.cli.flags import agent_options, store_options
from longrein.cli.output import note, one_line, secrets, write_json
from longrein.cli.wiring import build_agent, load_settings, open_store, tell_of_renamed, workspace_path
from longrein.core.errors import ConfigError
from longrein.core.words import say
from longrein.engine.asking import checked_input
from longrein.engine.spec import Spec
from longrein.machine.encoding import os_text
from longrein.machine.language import spoken
from longrein.machine.places import CHAT, checked_place, with_handles
from longrein.service.presence import served_workspaces
from longrein.service.routines import Routines
from longrein.service.scheduler import checked_name, listed, scheduler_of
from longrein.service.schedules.times import local_zone
from longrein.service.settings import SMTP_URL, TEMPORAL_ADDRESS
from longrein.store.database import storable
from longrein.store.log import SqlStore
from longrein.store.schedules import Job, Schedule

schedule = Group("schedule", help="Have a prompt or a digest run at set times, and its result delivered.")
name_argument = click.argument("name", type=os_text)


@schedule.command()
@name_argument
@click.argument("cron", type=os_text)
@click.argument("words", nargs=-1, required=True, metavar="PROMPT", type=os_text)
@click.option("--digest", "is_digest", is_flag=True, help="In place of PROMPT come a digest's sources.")
@click.option("--zone", metavar="NAME", help="The time zone of CRON, such as Asia/Shanghai. Default: this machine's.")
@click.option(
    "--to", multiple=True, metavar="KIND:ADDRESS", help="Deliver by mail, webhook, feishu, dingtalk or wecom."
)
@click.option("--quiet", is_flag=True, help="Deliver nothing when there is nothing to report.")
@store_options
def add(
    name: str,
    cron: str,
    words: tuple[str, ...],
    is_digest: bool,
    zone: str | None,
    to: tuple[str, ...],
    quiet: bool,
    spec: Spec,
    as_json: bool,
) -> None:
    """Add a schedule."""
    store, folder, settings = open_store(spec), storable(workspace_path(spec)), load_settings()
    prompt = "" if is_digest else secrets.redact(with_handles(checked_input(" ".join(words)))[0])
    places = tuple(dict.fromkeys(map(checked_place, to)))
    job = Job(cron, zone or local_zone(), prompt, words if is_digest else (), places, quiet)
    scheduler_of(settings, store, folder, job).add_schedule(checked_name(name), job)
    note(say("schedule-added", name, job.zone))
    for due in listed(store.schedules.all(folder)[name], store).get("next", [])[:1]:
        note(say("next-due", due))
    if not settings.text(TEMPORAL_ADDRESS) and folder not in (served := served_workspaces(settings.home)):
        elsewhere = [say("service-runs-elsewhere", other, quote(other)) for other in served[:3]]
        note(say("warning-line", " ".join([say("no-service-here", folder), *elsewhere])))
    if any(place.startswith("mail:") for place in places) and not settings.text(SMTP_URL):
        note(say("warning-line", say("mail-not-set-up")))


@schedule.command()
@name_argument
@agent_options
def run(name: str, spec: Spec) -> int:
    """Run a schedule now, in this process, and deliver its result. It exits with 1 if a delivery fails."""
    from longrein.cli import ask, turn

    def follow(run_id: str) -> None:
        codes.append(ask.ask(agent, partial(turn.resumed, agent, run_id), "text"))

    job, codes = _named(name, spec)[1].job, list[int]()
    agent = build_agent(spec)
    routines = Routines.of(agent, agent.host.boundary)
    if job and any(place.startswith(CHAT) for place in (*job.to, job.chat)):
        from longrein.channels import bots_set_up

        bots = bots_set_up(agent.host.settings)
        routines.timetable.courier.bots |= {bot.kind: bot for bot in bots if not bot.sends_on_its_socket}
    outcome = routines.carry_out(name, follow)
    for line in (*outcome.done, *(say("error-line", each) for each in outcome.faults if not any(codes))):
        note(line)
    return max(codes, default=0) or int(bool(outcome.faults))


@schedule.command()
@name_argument
@store_options
def pause(name: str, spec: Spec, as_json: bool) -> None:
    """Keep a schedule from running."""
    store, found = _named(name, spec)
    if found.job:
        store.schedules.change(found, replace(found.job, paused=True))


@schedule.command()
@name_argument
@store_options
def resume(name: str, spec: Spec, as_json: bool) -> None:
    """Let a paused schedule run again, from its next time on."""
    store, found = _named(name, spec)
    if found.job:
        store.schedules.change(found, replace(found.job, paused=False))


@schedule.command()
@name_argument
@store_options
def remove(name: str, spec: Spec, as_json: bool) -> None:
    """Remove a schedule."""
    store, found = _named(name, spec)
    scheduler_of(load_settings(), store, found.workspace, found).remove_schedule(name)


@schedule.command("list")
@store_options
def list_schedules(spec: Spec, as_json: bool) -> None:
    """List the schedules, with anything that needs seeing to."""
    store, folder = open_store(spec), storable(workspace_path(spec))
    schedules = {name: listed(each, store) for name, each in store.schedules.of_user(folder, "").items()}
    if as_json:
        write_json(schedules, sys.stdout)
    for name, each in () if as_json else schedules.items():
        work = each.get("prompt") or f"digest {' '.join(each.get('sources', ()))}"
        print(one_line(f"{name}: {each['cron']} ({each['zone']}): {work}" if "cron" in each else f"{name}: ?"))
        state = [say("routine-is-paused")] if each.get("paused") else [say("next-due", t) for t in each.get("next", [])]
        places = [say("routine-to", place) for place in each.get("to", ())]
        for line in filter(None, [*state[:1], *places, each.get("problem")]):
            print(f"  {spoken(one_line(line))}")
    tell_of_renamed(store, folder, "schedule")


def _named(name: str, spec: Spec) -> tuple[SqlStore, Schedule]:
    """The store, and the schedule of that name which belongs to no user of the service."""
    store = open_store(spec)
    if not (found := store.schedules.of_user(storable(workspace_path(spec)), "").get(name)):
        raise ConfigError(f"{say('no-such-schedule', name)} {say('name.see', 'longrein schedule list')}")
    return store, found
