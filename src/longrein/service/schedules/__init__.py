"""Runs prompts and digests at set times."""
