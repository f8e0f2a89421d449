"""The process that parses files."""

import os

from longrein.core.abort import Abort
from longrein.formats.worker_client import Worker


def test_no_thread_waits_on_its_standard_input_which_on_windows_would_hang_numpy():
    with Worker(Abort()) as worker:
        assert worker.call("os.path:samefile", f1="/dev/stdin", f2=os.devnull) is True
