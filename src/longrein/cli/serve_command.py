"""`longrein serve`."""

import click

from longrein import server
from longrein.channels import bot_of
from longrein.cli.flags import agent_options, command
from longrein.cli.output import note, warnings
from longrein.cli.wiring import build_agent, load_settings, tell_of_renamed
from longrein.core.words import say
from longrein.engine.spec import Spec
from longrein.machine.settings import split_list
from longrein.server.app import app_for
from longrein.service.settings import BOTS, CHANNELS, TOKEN


@command()
@click.option("--port", type=click.IntRange(0, 65535), default=8080, metavar="N", help="0 takes any free one.")
@click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="The address to listen on.")
@click.option("--allow-host", "hosts", multiple=True, metavar="NAME", help="A name that it is reached by.")
@click.option("--workers", type=click.IntRange(min=1), default=256, metavar="N", help="Runs at once.")
@click.option("--queue", type=click.IntRange(min=0), default=1000, metavar="N", help="Runs that may wait.")
@click.option(
    "--channel",
    "channels",
    multiple=True,
    type=click.Choice(CHANNELS),
    metavar="NAME",
    help="Also be a bot in feishu, dingtalk, wecom or telegram.",
)
@agent_options
def serve(
    port: int, host: str, hosts: tuple[str, ...], workers: int, queue: int, channels: tuple[str, ...], spec: Spec
) -> int:
    """Serve the agent over HTTP, with a web console."""

    warnings.shows_bugs = True
    settings = load_settings()
    bots = [bot_of(name, settings) for name in dict.fromkeys([*channels, *split_list(settings.text(BOTS))])]
    agent = build_agent(spec.changed(may_lack_model=True))
    if not agent.models.first.name:
        note(say("choose-in-console"))
    tell_of_renamed(agent.store, agent.folder, "note", "schedule", "session")
    app, is_secret = app_for(agent, None, [*hosts, host], workers, queue), agent.host.settings.find(TOKEN)
    for bot in bots:
        app.extensions["channels"].start(bot)
    server.serve(app, host, port, lambda link: print(link.partition("#")[0] if is_secret else link, flush=True))
    return 0
