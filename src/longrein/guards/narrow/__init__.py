"""Narrow prompts that several kits' work shares, each with the check of its evidence."""
