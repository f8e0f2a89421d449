"""Runs suites of cases against an agent, and replays stored runs as regression cases."""
