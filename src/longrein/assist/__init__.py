"""Help for small models: the model says what a request needs, and narrow questions and code carry that out.

A new task is a function in `tasks/`, and an entry in `prompts/tasks.yaml`.
"""

from longrein.assist.layer import WITHOUT, Help, parts_left_out
from longrein.tools.kit import Kit

kit = Kit("assist", settings=[WITHOUT], layers=lambda host: [Help(host, parts_left_out(host.settings))])
