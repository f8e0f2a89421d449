"""The child process that runs llama.cpp's server.

It reads its settings from standard input, so that the key is in no process listing, and exits when that pipe closes,
which happens however its parent ends.
"""

import json
import os
import sys
import threading


def main() -> None:
    settings = json.loads(sys.stdin.readline())
    announce = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # llama.cpp logs to both streams, and nobody would drain the pipe
    orphaned = threading.Thread(target=_exit_with_parent, daemon=True)
    orphaned.start()

    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = settings["path"]
    params.hostnames, params.port, params.api_keys = ["127.0.0.1"], 0, [settings["key"]]
    params.n_ctx, params.n_parallel = settings["window"], 1
    params.offline, params.ui, params.endpoint_slots = True, False, False
    params.enable_reasoning, params.default_template_kwargs = 0, {"enable_thinking": "false"}
    if (os.cpu_count() or 1) <= 4:  # its own choice leaves half of a small machine idle
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = os.cpu_count() or 1
    server = xllamacpp.Server(params)
    announce.write(f"{server.listening_address}\n")
    announce.flush()
    orphaned.join()


def _exit_with_parent() -> None:
    os.read(0, 1)
    os._exit(0)


if __name__ == "__main__":
    main()
