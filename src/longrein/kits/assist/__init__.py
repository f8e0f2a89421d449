"""Help for small models: the model chooses the kind of work, and the kits' narrow prompts carry it out."""

from longrein.core.hooks import Middleware
from longrein.kits.assist.help import Help
from longrein.kits.assist.looking import WORK
from longrein.kits.assist.parts import WITHOUT, parts_left_out
from longrein.tools.kit import Host, Kit


def _layers(host: Host) -> list[Middleware]:
    return [Help(host, parts_left_out(host.settings))]


kit = Kit("assist", settings=[WITHOUT], layers=_layers, work=WORK)
