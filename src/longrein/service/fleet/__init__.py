"""Temporal gets runs advanced by some worker. It is told only ids and names; the log stays the truth."""

from longrein.machine.extras import require_extra

require_extra("fleet", "Temporal")
