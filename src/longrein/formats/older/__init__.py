"""Reads .doc, .ppt, .rtf, OpenDocument and EPUB files, and those of WPS that are the same under other names.

anydoc reads them. It would run deleted and hidden text together with the rest, and leave out comments, headers and
text boxes, so each format's module first turns those into what it does read.
"""

import anydoc

from longrein.core.errors import ToolError
from longrein.core.words import say
from longrein.formats.document import Document
from longrein.formats.older import doc, odt, rtf
from longrein.formats.older.blocks import blocks_of

_PREPARE = {"doc": doc.prepared, "rtf": rtf.prepared, "odt": odt.prepared}
_LEAST_PICTURE_BYTES = 8000  # what is smaller is a logo or an ornament


def read(data: bytes, kind: anydoc.Format) -> Document:
    data, asides = _PREPARE[kind](data) if kind in _PREPARE else (data, [])
    try:
        source = anydoc.to_document(data, kind)
    except anydoc.EncryptedError:
        raise ToolError(say("has-password")) from None
    except anydoc.ResourceLimitError:
        raise ToolError(say("too-large-unpacked")) from None
    except anydoc.ConvertError as error:
        raise ToolError(say("damaged-or-other-version", error)) from None
    blocks = [*blocks_of(source, has_slides=kind in ("ppt", "odp")), *dict.fromkeys(asides)]
    unread = sum(len(asset.data) >= _LEAST_PICTURE_BYTES for asset in source.assets)
    return Document(blocks, gaps=[say("objects-unread", unread)] if unread else [])
