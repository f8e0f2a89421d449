import os

_ALPHABET = "abcdefghijkmnpqrstuvwxyz23456789"  # 32 signs, none that look alike


def new_id(length: int = 12) -> str:
    return "".join(_ALPHABET[byte % 32] for byte in os.urandom(length))


def new_call_id() -> str:
    """A random id of nine letters and digits, which is the strictest rule of any server (Mistral's)."""
    return new_id(9)
