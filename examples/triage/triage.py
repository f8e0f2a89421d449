"""An on-call triage agent, defined once. README.md has the five ways to put it to work."""

import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from longrein import Agent, Context, ToolError, mcp_tools, tool

LOGS = {
    "checkout": [
        "14:02 deploy v41 finished",
        "14:03 ERROR KeyError: 'currency' in price.py",
        "14:03 ERROR 500 on /pay",
    ],
    "search": ["09:10 WARN slow query, 2.1 s, during the daily reindex", "09:25 INFO reindex finished"],
}


@dataclass
class Cluster:
    """Stands for the client of your own platform."""

    versions: dict[str, int] = field(default_factory=lambda: {"checkout": 41, "search": 7})

    def version_of(self, service: str) -> int:
        if service not in self.versions:
            raise ToolError(f"There is no such service. There are: {', '.join(self.versions)}.")
        return self.versions[service]


@dataclass
class Finding:
    cause: str
    began_with_a_deploy: bool


@dataclass
class Triage:
    service: str
    severity: Literal["low", "high"]
    summary: str


@tool(read_only=True)
async def read_logs(service: str, ctx: Context[Cluster]) -> list[str]:
    """The latest log lines of a service."""
    ctx.deps.version_of(service)
    return LOGS[service]


@tool(approval=True)
def roll_back(service: str, ctx: Context[Cluster]) -> str:
    """Put a service back to the version before its latest deploy."""
    version = ctx.deps.versions[service] = ctx.deps.version_of(service) - 1
    return f"{service} now runs v{version}."


def instructions(ctx: Context[Cluster]) -> str:
    return (
        f"You triage alerts for {ctx.user or 'the engineer on call'}. The services are {', '.join(ctx.deps.versions)}. "
        "Have the logs investigated, read the service's runbook, and do what that says."
    )


investigator = Agent(tools=[read_logs], output=Finding, instructions="Find the cause of an alert in the logs.")
runbooks = {"command": sys.executable, "args": [str(Path(__file__).with_name("runbooks.py"))], "required": True}

agent = Agent(
    tools=[
        investigator.as_tool("investigate", "Finds the cause of an alert in a service's logs."),
        *mcp_tools({"mcpServers": {"runbooks": runbooks}}),
        roll_back,
    ],
    allow=["runbooks__*"],
    instructions=instructions,
    deps=Cluster(),
    output=Triage,
)
