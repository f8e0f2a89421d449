"""Reads saved web pages and exports."""

from longrein.formats.html.page import blocks_of, declared_charset, document_of, read

__all__ = ["blocks_of", "declared_charset", "document_of", "read"]
