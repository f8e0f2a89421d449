"""This machine: the workspace, the sandbox, the network, secrets and settings."""
