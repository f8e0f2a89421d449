"""`longrein trust`, and the question that stands for it in a terminal."""

import click
from msgspec.structs import replace

from longrein.cli.approval import can_ask
from longrein.cli.flags import command
from longrein.cli.output import note, one_line
from longrein.cli.wiring import build_agent, without_tools
from longrein.core.words import say
from longrein.engine.runner import Runner
from longrein.engine.spec import Spec
from longrein.kits.guidance.skills import Skills
from longrein.machine.language import spoken
from longrein.models.agreed import agree_to, servers_to_agree_to


@command()
@click.option("-m", "--model", metavar="NAME", help="PROVIDER/MODEL, local or demo.")
def trust(model: str | None) -> int:
    """Let the model's server that this folder's .env names have your personal notes and skills, from now on."""
    agent = build_agent(without_tools(Spec(model=model)))
    if servers := servers_to_agree_to(agent.models, agent.host.settings.home):
        agree_to(servers, agent.host.settings.home)
        note(say("trusted", one_line(", ".join(servers))))
    else:
        note(say("nothing-to-trust"))
    return 0


def with_consent_asked(agent: Runner) -> Runner:
    """Asks, if there is someone to ask and something is being withheld."""
    host = agent.host
    if not (can_ask() and (host.notes.are_personal() or Skills(host.workspace).withheld())):
        return agent
    servers = servers_to_agree_to(agent.models, host.settings.home)
    question = say("confirm-trust", one_line(", ".join(servers)))
    if not click.confirm(spoken(question), default=False, err=True):
        return agent
    agree_to(servers, host.settings.home)
    agreed = agent.within(replace(host.boundary, withholds_personal=False))
    agreed.host.progress = host.progress
    return agreed
