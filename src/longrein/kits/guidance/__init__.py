"""What the user has written for agents: AGENTS.md files, and skills."""

from typing import Any

from longrein.core.hooks import Middleware
from longrein.kits.guidance.skills import NearestAgentsFile, Skills, WithheldSkills, agents_text
from longrein.tools.kit import Briefing, Host, Kit, Section
from longrein.tools.tool import Tool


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


def _layers(host: Host) -> list[Middleware]:
    withholding = [WithheldSkills(host.workspace)] if host.boundary.withholds_personal else []
    return [NearestAgentsFile(host.workspace), *withholding]


kit = Kit(
    "guidance",
    tools=_tools,
    sections=[Section("agents_file", _agents_file), Section("skills", _skills)],
    layers=_layers,
)
