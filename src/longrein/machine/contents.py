"""The name by which a file's content is known. Undo's copies and the record of private files must agree on it."""

import hashlib
from io import BufferedReader

_DIGEST_CHARS = 32


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:_DIGEST_CHARS]


def digest_of_file(file: BufferedReader) -> str:
    return hashlib.file_digest(file, "sha256").hexdigest()[:_DIGEST_CHARS]
