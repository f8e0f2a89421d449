"""The wheel's llama.cpp as a server process. It exits when its input closes, which happens however its parent ends."""

import os
import sys
import threading
from pathlib import Path
from typing import BinaryIO

from longrein.machine.parent import taken_input
from longrein.models.local import engines


def main() -> None:
    path, window, prefixes, template = sys.argv[1:]
    orphaned = threading.Thread(target=_exit_with_parent, args=[taken_input()], daemon=True)
    orphaned.start()

    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = path
    params.hostnames, params.port, params.api_keys = ["127.0.0.1"], 0, [os.environ["LLAMA_API_KEY"]]
    params.n_ctx, params.n_parallel = int(window), 1
    params.offline, params.ui, params.endpoint_slots = True, False, False
    params.n_batch = params.n_ubatch = engines.BATCH_TOKENS
    params.cache_ram_mib, params.slot_save_path = engines.CACHE_MEGABYTES, prefixes + os.sep
    if template:
        params.chat_template = Path(template).read_text("utf-8")
    if count := engines.threads():
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = count
    server = xllamacpp.Server(params)
    os.write(1, f"listening on {server.listening_address}\n".encode())
    orphaned.join()


def _exit_with_parent(pipe: BinaryIO) -> None:
    pipe.read(1)
    os._exit(0)


if __name__ == "__main__":
    main()
