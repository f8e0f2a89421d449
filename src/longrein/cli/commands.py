"""Each command's arguments and help. A command imports what it needs when it runs, so that start-up is quick."""

import sys
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from longrein import __version__
from longrein.cli.flags import agent_options
from longrein.engine.spec import Spec

if TYPE_CHECKING:
    from longrein.cli.ask import Format

_SETTINGS = {"help_option_names": ["-h", "--help"], "max_content_width": 100}

_group = click.Group()  # it only collects the commands, since the first word may as well be a question
_command = partial(_group.command, context_settings=_SETTINGS)
_json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as one JSON object.")
_events_option = click.option("--events", is_flag=True, help="Print the run's events as JSON Lines.")


@click.command(context_settings=_SETTINGS)
@click.argument("question", nargs=-1)
@agent_options
@click.option("-c", "--continue", "latest", is_flag=True, help="Continue this workspace's latest session.")
@click.option("--session", metavar="ID", help="Continue, or start, the session with this name.")
@click.option("--drop-results", is_flag=True, help="First hide the session's latest tool results.")
@_json_option
@_events_option
@click.version_option(__version__, message="longrein %(version)s")
def converse(
    question: tuple[str, ...],
    latest: bool,
    session: str | None,
    drop_results: bool,
    as_json: bool,
    events: bool,
    spec: Spec,
) -> int:
    """Answer QUESTION, with any piped input attached. With neither, open the chat.

    \b
    Other commands:
      longrein resume [RUN]       Go on with a run that was cut off
      longrein approve|deny ID    Answer a run that is waiting
      longrein undo [RUN]         Put back the files that a run changed
      longrein trace [RUN]        Show every step of a run, with its time and cost
      longrein serve              Run the HTTP service and the web console
      longrein sessions           List, search, export or delete sessions
      longrein memory             List, add, search or forget notes
      longrein digest SOURCE...   Write a report of what is new in feeds, pages and files
      longrein tool NAME 'JSON'   Run one tool by hand
      longrein eval [SUITE]       Score a model on a suite of cases
      longrein worker, schedule   Run on several machines; copy-store moves your data there
      longrein doctor             Check the model and the set-up
    """
    from longrein.cli import ask, output, piped, run_commands, turn, wiring
    from longrein.engine.agent import checked_input
    from longrein.host.text import os_text

    form = _format(as_json, events)
    text = "\n\n".join(filter(None, [os_text(" ".join(question)).strip(), piped.piped_text()]))
    is_chat = not (question or as_json or events) and bool(sys.stdin) and sys.stdin.isatty()
    if not text.strip() and (latest or session):
        store = wiring.open_store()
        name = session or store.sessions.latest(wiring.workspace_path(spec))
        if name and (unfinished := store.unfinished_run(name)):
            if not is_chat:
                return run_commands.resume(unfinished, spec, form)
            spec = run_commands.spec_of_run(store, unfinished, spec)
    if not text.strip() and not is_chat:
        raise click.UsageError('There is no question. Write one, as in: longrein "What is 3+5?"')
    if not is_chat:
        checked_input(text)  # before a model is downloaded for it
    spec = wiring.with_a_model(spec) if form == "text" else spec
    agent = wiring.build_agent(spec)
    session = wiring.session_of(agent, session, latest)
    if drop_results and session:
        output.note(f"Tool results hidden: {agent.drop_results(session)}.")
    if is_chat:
        from longrein.cli.chat import Chat

        Chat(agent, spec, session).run()
        return 0
    if agent.models.first.name == "demo":
        output.note("This is the demo model: a few rules, not a language model.")
    return ask.ask(agent, partial(turn.started, agent, text, session), form)


@_command()
@click.argument("run", required=False)
@_json_option
@_events_option
@agent_options
def resume(run: str | None, as_json: bool, events: bool, spec: Spec) -> int:
    """Go on with RUN (by default, this workspace's latest), with the options that it was started with."""
    from longrein.cli import run_commands

    return run_commands.resume(run, spec, _format(as_json, events))


@_command()
@click.argument("approval", metavar="ID")
@click.option("--for-session", is_flag=True, help="Approve the same again for the rest of the session.")
@_json_option
@_events_option
@agent_options
def approve(approval: str, for_session: bool, as_json: bool, events: bool, spec: Spec) -> int:
    """Let the call that is waiting run, and go on with its run."""
    from longrein.cli.run_commands import decide
    from longrein.engine.agent import decision_on

    return decide(decision_on(approval, "approve", for_session, ""), spec, _format(as_json, events))


@_command()
@click.argument("approval", metavar="ID")
@click.argument("words", nargs=-1, metavar="[REASON]")
@click.option("--reason", default="", metavar="TEXT", help="Another way to give REASON.")
@_json_option
@_events_option
@agent_options
def deny(approval: str, words: tuple[str, ...], reason: str, as_json: bool, events: bool, spec: Spec) -> int:
    """Refuse the call that is waiting, tell the model REASON, and go on with its run."""
    from longrein.cli.run_commands import decide
    from longrein.engine.agent import decision_on
    from longrein.host.text import os_text

    decided = decision_on(approval, "deny", False, os_text(" ".join([*words, reason])))
    return decide(decided, spec, _format(as_json, events))


@_command()
@click.argument("run", required=False)
@click.option("--force", is_flag=True, help="Where you have changed a file since, keep yours as NAME.before-undo.")
@_json_option
@agent_options
def undo(run: str | None, force: bool, as_json: bool, spec: Spec) -> int:
    """Put back the files that RUN changed. By default, it is this workspace's latest run with changes left."""
    from longrein.cli import run_commands

    return run_commands.undo(run, spec, force, as_json)


@_command()
@click.argument("words", nargs=-1, metavar="[list | search TEXT | export ID | delete ID...]")
@click.option("--all", "everywhere", is_flag=True, help="Cover every workspace.")
@click.option("--limit", type=click.IntRange(1, 10**9), default=50, metavar="N", help="List at most this many.")
@_json_option
@agent_options
def sessions(words: tuple[str, ...], everywhere: bool, limit: int, as_json: bool, spec: Spec) -> int:
    """List or search this workspace's sessions, newest first; export one as Markdown or JSON; or delete some."""
    from longrein.cli.sessions_command import run_sessions
    from longrein.cli.wiring import workspace_path

    return run_sessions(words, None if everywhere else workspace_path(spec), limit, as_json)


@_command()
@click.argument("words", nargs=-1, metavar="[list | add TEXT | add - | search QUERY | forget ID...]")
@click.option("--user", "for_user", is_flag=True, help="Add the note for every workspace.")
@click.option("--replaces", default="", metavar="ID", help="The note that the new one corrects.")
@click.option("--all", "replaced_too", is_flag=True, help="List replaced notes too.")
@click.option("--limit", type=click.IntRange(1, 10**9), metavar="N", help="Show at most this many.")
@_json_option
@agent_options
def memory(words: tuple[str, ...], spec: Spec, **options: Any) -> int:
    """The notes that are remembered in this workspace. `add -` reads one note from each line of standard input."""
    from longrein.cli.memory_command import MemoryFlags, run_memory

    return run_memory(words, spec, MemoryFlags(**options))


@_command()
@click.argument("sources", nargs=-1, metavar="[SOURCE]...")
@click.option("--sources", "lists", multiple=True, metavar="FILE", help="A file of sources: one a line, or OPML.")
@click.option("--teach", multiple=True, metavar="RULE", help="Remember a rule for filing items.")
@click.option("--out", default="digests", metavar="DIR", help="The reports' folder, in the workspace.")
@click.option("--language", default="", metavar="NAME", help="Of the summaries. By default, each item's own.")
@click.option("--limit", type=click.IntRange(min=1), default=50, metavar="N", help="New items from each source.")
@_json_option
@agent_options
def digest(sources: tuple[str, ...], spec: Spec, **options: Any) -> int:
    """Summarise and file what is new in each SOURCE: a feed, a page, or a file or folder in the workspace.

    It can be stopped and run again at any time, and repeats nothing.
    """
    from longrein.cli.digest_command import DigestFlags, run_digest

    return run_digest(sources, spec, DigestFlags(**options))


@_command()
@click.argument("run", required=False)
@click.option("--request", type=int, metavar="N", help="Print, as JSON, what the model was sent at #N.")
@_json_option
@agent_options
def trace(run: str | None, request: int | None, as_json: bool, spec: Spec) -> int:
    """Show RUN (by default, this workspace's latest) as a tree, with time, tokens and cost."""
    from longrein.cli.trace_command import run_trace

    return run_trace(run, spec, request, as_json)


@_command()
@click.option("--port", type=click.IntRange(0, 65535), default=8080, metavar="N", help="0 takes any free one.")
@click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="The address to listen on.")
@click.option("--allow-host", "hosts", multiple=True, metavar="NAME", help="A name that it is reached by.")
@click.option("--workers", type=click.IntRange(min=1), default=256, metavar="N", help="Runs at once.")
@click.option("--queue", type=click.IntRange(min=0), default=1000, metavar="N", help="Runs that may wait.")
@agent_options
def serve(port: int, host: str, hosts: tuple[str, ...], workers: int, queue: int, spec: Spec) -> int:
    """Serve the agent over HTTP, with a web console."""
    from longrein import server
    from longrein.cli.wiring import build_agent, with_a_model
    from longrein.server.app import app_for
    from longrein.server.settings import TOKEN

    agent = build_agent(with_a_model(spec))
    app, is_secret = app_for(agent, None, [*hosts, host], workers, queue), agent.host.settings.find(TOKEN)
    server.serve(app, host, port, lambda link: print(link.partition("#")[0] if is_secret else link, flush=True))
    return 0


@_command()
@click.option("--slots", type=click.IntRange(1, 10_000), default=100, metavar="N", help="Runs at once.")
@agent_options
def worker(slots: int, spec: Spec) -> int:
    """Advance this workspace's runs, as Temporal hands them out."""
    from longrein.cli.fleet_commands import run_worker

    return run_worker(spec, slots)


@_command()
@click.argument("words", nargs=-1, metavar="[list | add NAME CRON PROMPT | remove NAME]")
@click.option("--digest", "is_digest", is_flag=True, help="In place of PROMPT come a digest's sources.")
@click.option("--zone", default="UTC", metavar="NAME", help="The time zone of CRON, such as Asia/Shanghai.")
@click.option("-w", "--workspace", metavar="DIR", help="The workspace whose workers carry it out.")
@_json_option
def schedule(words: tuple[str, ...], is_digest: bool, zone: str, workspace: str | None, as_json: bool) -> int:
    """Have the workers run a prompt or a digest on a cron line."""
    from longrein.cli.fleet_commands import run_schedule

    return run_schedule(words, workspace, is_digest, zone, as_json)


@_command("copy-store")
@click.argument("file", required=False)
def copy_store(file: str | None) -> int:
    """Copy the SQLite store FILE (by default, the usual one) into the empty database at LONGREIN_DATABASE_URL."""
    from longrein.cli.fleet_commands import run_copy

    return run_copy(file)


@_command()
@click.argument("name", required=False)
@click.argument("arguments", default="{}")
@agent_options
@click.option("--json", hidden=True, is_flag=True, expose_value=False)
def tool(name: str | None, arguments: str, spec: Spec) -> int:
    """Run the tool NAME with ARGUMENTS (a JSON object, or - to read one), and print JSON. Alone, list the tools."""
    from longrein.cli.tool_command import run_tool

    return run_tool(spec, name, arguments)


@_command()
@agent_options
@_json_option
def doctor(as_json: bool, spec: Spec) -> int:
    """Try each configured model and the sandbox, and say what to change. It makes three small requests a model."""
    from longrein.cli.doctor import run_doctor

    return run_doctor(spec, as_json)


@_command("eval")
@click.argument("words", nargs=-1, metavar="[SUITE] | compare BEFORE AFTER | record [RUN]")
@click.option("--repeat", type=click.IntRange(min=1), default=1, metavar="N", help="Run each case this many times.")
@click.option("--threshold", type=click.FloatRange(0, 1), default=1.0, metavar="X", help="The share that must pass.")
@click.option("--only", multiple=True, metavar="ID", help="Run only these cases.")
@click.option("--without", multiple=True, metavar="PART", help="Switch off a part of the help for small models.")
@click.option("--judge", metavar="NAME", help="The model that judges cases with a rubric.")
@click.option("--out", metavar="FILE", help="Where the JSON results, or a recording, go.")
@click.option("--junit", metavar="FILE", help="Write JUnit XML too.")
@_json_option
@agent_options
def evaluate(words: tuple[str, ...], spec: Spec, **options: Any) -> int:
    """Run SUITE (by default, the starter suite); compare two results; or turn a stored run into an offline case.

    An interrupted evaluation resumes when the same command is run again.
    """
    from longrein.cli.eval_command import EvalFlags, run_eval

    return run_eval(words, spec, EvalFlags(**options))


def _format(as_json: bool, events: bool) -> "Format":
    if as_json and events:
        raise click.UsageError("Give --json or --events, not both.")
    return "json" if as_json else "events" if events else "text"


COMMANDS = _group.commands
