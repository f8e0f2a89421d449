"""Keeps copies of what a run's tools change in the workspace, and puts them back."""
