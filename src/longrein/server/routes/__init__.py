"""The routes, which only translate between HTTP and the service."""
