"""Where commands and code run: under bubblewrap or, without it, in Monty."""
