"""Adapters from model servers to the core's `Model` protocol."""
