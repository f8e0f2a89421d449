"""Each engine enforces, by its own means, what the guard has already checked. They run in the worker process."""
