"""Settings, and the models and tools that they describe."""
