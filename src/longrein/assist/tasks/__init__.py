"""One file for each kind of work. A task is a function of the desk that gives the answer, or None to decline."""
