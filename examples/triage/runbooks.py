"""The team's runbooks, as an MCP server."""

from mcp.server import MCPServer

RUNBOOKS = {
    "checkout": "Errors on /pay are of high severity. If they began with a deploy, roll it back.",
    "search": "Slow queries during the daily reindex are of low severity. Do nothing.",
}

server = MCPServer("runbooks", instructions="Read a service's runbook before you change the service.")


@server.tool()
def read(service: str) -> str:
    """The runbook of a service."""
    return RUNBOOKS.get(service, f"There are runbooks for: {', '.join(RUNBOOKS)}.")


if __name__ == "__main__":
    server.run()
