"""Reads PowerPoint files."""

from longrein.formats.slides.deck import read

__all__ = ["read"]
