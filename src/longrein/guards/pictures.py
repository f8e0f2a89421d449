"""Gives a model that cannot see the text of each picture instead, or tells it and the user that there is none."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from longrein.core.errors import ToolError
from longrein.core.events import Recognised
from longrein.core.hooks import Middleware
from longrein.core.messages import Picture, Reply
from longrein.core.protocols import Request
from longrein.core.run import Run
from longrein.core.words import say
from longrein.formats.documents import text_form
from longrein.machine.extras import has_extra, missing
from longrein.machine.keys import without_keys


class Pictures(Middleware, Struct, frozen=True):
    """Gives a model that cannot see the text of each picture."""

    # It lies inside the retries, since a server may tell that its model is blind only by refusing a request.

    phase = "act"

    def on_model(self, request: Request, run: Run, proceed: Callable[[Request], Reply]) -> Reply:
        unread = {each.digest: each for message in request.messages for each in message.pictures if not each.text}
        if unread and not request.model.profile(run.abort).sees:
            for picture in unread.values():
                text = run.conversation.recognised.get(picture.digest)
                if not text:
                    run.record(Recognised(picture.digest, text := _text_of(picture, request, run)))
                request = replace(request, messages=[m.with_recognised(picture.digest, text) for m in request.messages])
        return proceed(request)


def _text_of(picture: Picture, request: Request, run: Run) -> str:
    try:
        if not has_extra("ocr"):
            raise ToolError(missing("ocr", "Recognising its text"))
        with tempfile.TemporaryDirectory() as folder:  # the cache too, so that deleting the session leaves nothing
            file = Path(folder, f"picture.{picture.media_type.partition('/')[2]}")
            file.write_bytes(run.journal.store.picture(picture.digest))
            text = without_keys(text_form(file, picture.name, Path(folder)).read_text("utf-8")).strip()
        if not text:
            raise ToolError(say("no-text-recognised"))
    except ToolError as error:
        run.warn(f"picture {picture.digest}", f"{say('picture-unread', picture.name, request.model.name)} {error}")
        return "(You cannot see it, and none of its text could be read. Tell the user so.)"
    run.warn(f"picture {picture.digest}", say("picture-as-text", request.model.name, picture.name))
    return f"You cannot see it, but this text was recognised in it:\n{text}"
