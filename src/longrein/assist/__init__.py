"""Help for small models: the model chooses a task, and narrow prompts and code carry it out.

A new task is a function in `tasks/`, and an entry in `prompts/tasks.yaml`.
"""

from longrein.assist.layer import Help
from longrein.assist.parts import WITHOUT, parts_left_out
from longrein.tools.kit import Kit

kit = Kit("assist", settings=[WITHOUT], layers=lambda host: [Help(host, parts_left_out(host.settings))])
