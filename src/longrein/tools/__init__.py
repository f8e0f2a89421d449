"""Turning functions into tools, running them, and the tools that ship with Longrein."""
