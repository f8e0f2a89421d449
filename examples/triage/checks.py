"""Checks that suite.toml names."""

from triage import Triage

from longrein import Result


def names_the_cause(result: Result[Triage]) -> None:
    summary = result.raise_for_status().output.summary
    assert "deploy" in summary.lower(), f"the summary is {summary!r}"
