"""A dated report of what is new in some feeds, pages and files."""
