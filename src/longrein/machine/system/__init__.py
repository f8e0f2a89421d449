"""All that differs between Windows and the other systems. `posix` and `windows` have the same names."""

import sys

if sys.platform == "win32":
    from longrein.machine.system import windows as system
else:
    from longrein.machine.system import posix as system

__all__ = ["system"]
