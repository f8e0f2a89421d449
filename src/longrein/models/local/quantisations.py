"""Which of a repository's GGUF files make up the model, and how large a split one is."""

import re
from collections import defaultdict
from pathlib import Path, PurePosixPath

from longrein.core.errors import ConfigError
from longrein.core.words import say
from longrein.models.local.hub import HubFile

_PREFERRED = ("Q4_K_M", "Q4_0", "Q4_K_S", "Q4", "Q5_K_M", "Q8_0")
_NO_MODEL = re.compile(r"(?i)mmproj|imatrix|(^|[-_.])(eagle3|dflash|dspark)-|^mtp-")  # an eye, a table, and drafts
_SHARD = re.compile(r"-\d{5}-of-(\d{5})\.gguf$")
_NAME = re.compile(r"(?i)(?<![a-z\d])((?:UD-)?(?:[IT]?Q\d\w*|B?F\d\d|MXFP4\w*))\.gguf$")


def chosen_among(files: list[HubFile], wanted: str) -> list[HubFile]:
    """The shards of the wanted quantisation, or else of a 4-bit one if there is one. Empty if there is no GGUF."""
    models = defaultdict[str, list[HubFile]](list)
    for file in sorted(files, key=lambda each: each.path):
        if file.path.endswith(".gguf") and not _NO_MODEL.search(PurePosixPath(file.path).name):
            models[_SHARD.sub(".gguf", file.path)].append(file)
    names = [name for name in models if not wanted or re.search(rf"(?i)(^|[-./_]){re.escape(wanted)}[-./]", name)]
    if models and not names:
        offered = sorted({found[1] if (found := _NAME.search(name)) else name for name in models})
        raise ConfigError(say("no-such-quantisation", wanted, ", ".join(offered)))

    def rank(name: str) -> tuple[list[bool], int]:
        return [each not in name.upper() for each in _PREFERRED], sum(file.size for file in models[name])

    return models[min(names, key=rank)] if names else []


def bytes_of(model: Path) -> int:
    """Its size, with its other shards."""
    whole = _SHARD.sub(".gguf", model.name)
    shards = (
        [each for each in model.parent.iterdir() if _SHARD.sub(".gguf", each.name) == whole]
        if whole != model.name
        else [model]
    )
    return sum(each.stat().st_size for each in shards)
