"""The process in which files are parsed and queries run, so that neither can hang Longrein or fill its memory.

It answers one line of JSON, which names a function as MODULE:NAME, with another, and ends when its input closes.
"""

import gc
import os
import pkgutil
import queue
import sys
import threading
from importlib import import_module
from typing import Any, BinaryIO

import msgspec

from longrein.core.errors import ToolError
from longrein.machine.parent import taken_input
from longrein.machine.system import system

_PROCESS_BYTES = 3 * 1024**3  # above the engines' own cap, for what they do not count


def _carry_out(function: str, **arguments: Any) -> Any:
    return pkgutil.resolve_name(function)(**arguments)


def _answer(line: bytes) -> dict[str, Any]:
    try:
        return {"result": _carry_out(**msgspec.json.decode(line))}
    except MemoryError:
        return {"error": "It needs more memory than is allowed. Filter or aggregate earlier, and check the joins."}
    except ToolError as error:
        return {"error": str(error)}
    except OSError as error:
        return {"error": error.strerror or str(error)}
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}"}


def main() -> None:
    gc.set_threshold(100_000)  # imports make many objects and no garbage
    replies, requests = os.fdopen(os.dup(1), "wb"), queue.SimpleQueue[bytes]()
    os.dup2(2, 1)  # what a library prints is no reply
    system.cap_memory(_PROCESS_BYTES)

    def listen(pipe: BinaryIO) -> None:
        for line in pipe:
            requests.put(line)
        os._exit(0)

    threading.Thread(target=listen, args=[taken_input()], daemon=True).start()
    for name in sys.argv[1:]:
        import_module(name)
    encode = msgspec.json.Encoder(decimal_format="number").encode
    while True:
        replies.write(encode(_answer(requests.get())) + b"\n")
        replies.flush()


if __name__ == "__main__":
    main()
