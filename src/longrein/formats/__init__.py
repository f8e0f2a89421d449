"""Reading the files that people keep, for every kit that needs it."""
