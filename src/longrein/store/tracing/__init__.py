"""Readers of the log: a run as a tree of spans, the request behind each model call, and OpenTelemetry."""
