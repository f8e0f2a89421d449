"""The compact profile: help for small models, in parts that can each be switched off to measure what they add."""

from longrein.core.hooks import Middleware
from longrein.kits.assist.clues import Clues
from longrein.kits.assist.data import tables_section
from longrein.kits.assist.drafts import Drafts
from longrein.kits.assist.files import Prefetch, listing
from longrein.kits.assist.focus import Focus
from longrein.kits.assist.glosses import Glosses
from longrein.kits.assist.parts import WITHOUT, Help
from longrein.kits.assist.send_back import SameLanguage, SendBack
from longrein.kits.assist.steering import HoldBack, Restate, ShortReplies
from longrein.kits.assist.toolset import few_tools_for
from longrein.kits.assist.word_problems import WordProblems
from longrein.tools.kit import Briefing, Host, Kit, Section


def _layers(host: Host) -> list[Middleware]:
    steps = (Prefetch, Clues, Glosses, Restate, Drafts, WordProblems, HoldBack, ShortReplies, Focus)
    help = Help.of(host)
    return [step(help) for step in steps]


def _file_names(briefing: Briefing) -> str:
    run, host = briefing.small_run, briefing.host
    if run and "files_read" in briefing.tools and Help.of(host).gives("file_names", run):
        return f"The user's files: {listing(host.workspace) or 'none'}."
    return ""


kit = Kit(
    "assist",
    # The tables come first, since the request for a query starts with them too.
    sections=[Section("tables", tables_section, "lead"), Section("file_names", _file_names, "remark")],
    settings=[WITHOUT],
    layers=_layers,
    reviews=lambda host: [SendBack(Help.of(host)), SameLanguage(Help.of(host))],
    offer=few_tools_for,
)
