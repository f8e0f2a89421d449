"""The tools that ship with Longrein."""
