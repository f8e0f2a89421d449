"""Turns a file, however it was saved, into typed tables. It runs in the worker process."""
