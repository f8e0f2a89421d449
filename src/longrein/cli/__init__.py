"""The terminal front end, and the only part of Longrein that prints."""
