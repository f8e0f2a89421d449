"""Making Word and PowerPoint files from Markdown."""
