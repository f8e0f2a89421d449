"""What the user has written for agents: AGENTS.md files, and skills."""

from functools import partial
from typing import Any, NoReturn

from longrein.core.hooks import Middleware
from longrein.kits.guidance.skills import NearestAgentsFile, Skills, WithheldSkills, agents_text
from longrein.tools.desk import Desk, Work
from longrein.tools.kit import Briefing, Host, Kit, Section
from longrein.tools.tool import Tool

_MOST_OFFERED = 12


def _tools(host: Host) -> list[Tool[..., Any]]:
    skills = Skills(host.workspace)
    return [Tool(skills.skill_read, read_only=True, sees_workspace=True, is_relevant=lambda: bool(skills.found()))]


def _agents_file(briefing: Briefing) -> str:
    return agents_text(briefing.host.workspace, "", briefing.compact) if "files_read" in briefing.tools else ""


def _skills(briefing: Briefing) -> str:
    return (
        Skills(briefing.host.workspace).listing(briefing.compact)
        if "skill_read" in briefing.tools and not briefing.compact
        else ""
    )


def _work(host: Host) -> list[Work]:
    """Each skill is a kind of work of its own, with its description as the example."""
    found = list(Skills(host.workspace).found().items())[:_MOST_OFFERED]
    return [
        Work(f"Follow the skill {name}", [skill.description[:150]], partial(_follow, name), needs=["skill_read"])
        for name, skill in found
    ]


def _layers(host: Host) -> list[Middleware]:
    withholding = [WithheldSkills(host.workspace)] if host.boundary.withholds_personal else []
    return [NearestAgentsFile(host.workspace), *withholding]


def _follow(name: str, desk: Desk) -> NoReturn:
    desk.call("skill_read", name=name)
    desk.converse(["skill_read", "files_read", "files_write", "calculate", "shell_run"])


kit = Kit(
    "guidance",
    tools=_tools,
    sections=[Section("agents_file", _agents_file), Section("skills", _skills)],
    work=_work,
    layers=_layers,
)
