"""The compact profile: help for small models, in parts that can each be switched off to measure what they add."""
