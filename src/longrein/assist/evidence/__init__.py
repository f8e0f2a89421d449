"""Finds what an answer needs in the user's files."""
