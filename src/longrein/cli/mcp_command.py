"""`longrein mcp`."""

import sys
from contextlib import redirect_stdout

from longrein.cli.flags import agent_options, command
from longrein.cli.wiring import build_agent, without_a_model
from longrein.engine.spec import Spec
from longrein.machine.extras import require_extra


@command()
@agent_options
def mcp(spec: Spec) -> int:
    """Offer search, reading, SQL and extraction to another agent, by MCP on standard input and output."""
    require_extra("mcp", "longrein mcp")
    from longrein.channels.mcp_server import Offered, serve

    spec = spec.changed(added=())  # the user's own mcp.json may well name this very command
    with redirect_stdout(sys.stderr):
        agent = build_agent(without_a_model(spec))
    serve(Offered(agent, lambda: build_agent(spec)))
    return 0
