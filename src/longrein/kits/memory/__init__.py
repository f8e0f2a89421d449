"""Notes that outlast a session."""
