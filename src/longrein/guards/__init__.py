"""The guards: layers around model calls and tool calls, and reviews of how a run is about to end."""
