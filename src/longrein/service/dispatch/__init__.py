"""Advancing runs for someone who is not waiting for them: what the service and the workers share."""
