"""Matches what an answer asserts (numbers, links, files written) against the user's words and the tools' results."""
