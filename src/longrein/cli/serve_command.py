"""`longrein serve`."""

import click

from longrein import server
from longrein.cli.flags import agent_options, command
from longrein.cli.output import warnings
from longrein.cli.wiring import build_agent, tell_of_renamed, with_a_model
from longrein.engine.spec import Spec
from longrein.server.app import app_for
from longrein.service.settings import TOKEN


@command()
@click.option("--port", type=click.IntRange(0, 65535), default=8080, metavar="N", help="0 takes any free one.")
@click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="The address to listen on.")
@click.option("--allow-host", "hosts", multiple=True, metavar="NAME", help="A name that it is reached by.")
@click.option("--workers", type=click.IntRange(min=1), default=256, metavar="N", help="Runs at once.")
@click.option("--queue", type=click.IntRange(min=0), default=1000, metavar="N", help="Runs that may wait.")
@agent_options
def serve(port: int, host: str, hosts: tuple[str, ...], workers: int, queue: int, spec: Spec) -> int:
    """Serve the agent over HTTP, with a web console."""

    warnings.shows_bugs = True
    agent = build_agent(spec := with_a_model(spec))
    tell_of_renamed(agent.store, agent.folder, "note", "schedule", "session")
    app, is_secret = app_for(agent, None, [*hosts, host], workers, queue), agent.host.settings.find(TOKEN)
    server.serve(app, host, port, lambda link: print(link.partition("#")[0] if is_secret else link, flush=True))
    return 0
