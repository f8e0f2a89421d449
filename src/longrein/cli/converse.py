"""`longrein` with no command: one question, or the chat."""

import sys
from functools import partial

import click

from longrein import __version__
from longrein.cli.commands import UNNAMED
from longrein.cli.flags import agent_options, command, events_option, json_option, output_format
from longrein.core.words import say
from longrein.engine.spec import Spec


@command(UNNAMED)
@click.argument("question", nargs=-1)
@agent_options
@click.option("-c", "--continue", "latest", is_flag=True, help="Continue this workspace's latest session.")
@click.option("--session", metavar="ID", help="Continue, or start, the session with this name.")
@click.option("--attach", multiple=True, metavar="FILE", help="Send a picture, document or table with the question.")
@click.option("--schema", metavar="FILE", help="Hold the answer to this JSON Schema, and print the JSON alone.")
@click.option("--drop-results", is_flag=True, help="First hide the session's latest tool results.")
@json_option
@events_option
@click.version_option(__version__, message="longrein %(version)s")
def converse(
    question: tuple[str, ...],
    latest: bool,
    session: str | None,
    attach: tuple[str, ...],
    schema: str | None,
    drop_results: bool,
    as_json: bool,
    events: bool,
    spec: Spec,
) -> int:
    """Answer QUESTION, with any piped input attached. With neither, open the chat."""

    # Imported here, so that --help and the other commands need not wait for them.
    from longrein.cli import ask, turn
    from longrein.cli.approval import can_ask
    from longrein.cli.output import note
    from longrein.cli.piped import piped_text
    from longrein.cli.wiring import build_agent, open_store, session_of, with_a_model, workspace_path
    from longrein.core.errors import ConfigError
    from longrein.engine.asking import Asked, checked_input
    from longrein.guards.typed_output import of_schema
    from longrein.machine.encoding import os_text
    from longrein.machine.keys import without_keys
    from longrein.tools.given_schema import read_schema

    form = output_format(as_json, events)
    text = "\n\n".join(filter(None, [os_text(" ".join(question)).strip(), without_keys(piped_text())]))
    is_chat = not (question or as_json or events) and bool(sys.stdin) and sys.stdin.isatty()
    if not text.strip() and (latest or session):
        from longrein.cli.run_commands import resume_run, spec_of_run

        store = open_store(spec)
        name = session or store.sessions.latest(workspace_path(spec))
        if name and (unfinished := store.unfinished_run(name)):
            if not is_chat:
                return resume_run(unfinished, spec, form)
            spec = spec_of_run(store, unfinished, spec)
    if not text.strip() and not is_chat:
        raise ConfigError(say("no-question"))
    if is_chat and schema:
        raise ConfigError(say("schema-in-chat"))
    if not is_chat:
        checked_input(text)  # before a model is downloaded for it
    output = None if schema is None else of_schema(read_schema(schema))
    spec = with_a_model(spec) if form == "text" else spec
    agent = build_agent(spec)
    if agent.host.boundary.withholds_personal and form == "text":
        from longrein.cli.trust_command import with_consent_asked

        agent = with_consent_asked(agent)
    session = session_of(agent, session, latest)
    if drop_results and session:
        note(f"Tool results hidden: {agent.drop_results(session)}.")
    if is_chat:
        from longrein.cli.chat import Chat

        Chat(agent, spec, session, attach).run()
        return 0
    if agent.models.first.name == "demo":
        note(say("demo-model"))
    asked = Asked(text, attach, can_answer=form == "text" and can_ask(), output=output)
    return ask.ask(agent, partial(turn.started, agent, asked, session), form)
