"""`longrein eval`: run a suite, compare two results, or record a run as a case."""

import sys
from collections.abc import Sequence
from contextlib import closing, redirect_stdout
from pathlib import Path
from typing import Any

import click

from longrein.assist.layer import WITHOUT, parts_left_out
from longrein.cli.commands import UNNAMED, Group
from longrein.cli.flags import agent_options, json_option, store_options
from longrein.cli.output import note, one_line, write_json
from longrein.cli.wiring import build_agent, load_settings, open_store, runs_named, without_a_model, workspace_path
from longrein.cli.wording import cost_text, counted, tokens_text
from longrein.core.errors import ConfigError
from longrein.core.messages import Usage
from longrein.core.words import say
from longrein.engine.flow import OutageError
from longrein.engine.spec import FLAGS, Spec
from longrein.evals import report
from longrein.evals.evaluation import Evaluation
from longrein.evals.recording import recorded_suite
from longrein.evals.report import Report, Trial
from longrein.evals.suite import BUILT_IN, Suite, load_suite
from longrein.machine.settings import split_list

evaluate = Group("eval")


@evaluate.command(UNNAMED)
@click.argument("file", default="starter", metavar="[SUITE]")
@click.option("--repeat", type=click.IntRange(min=1), default=1, metavar="N", help="Run each case this many times.")
@click.option("--at-once", type=click.IntRange(1, 256), metavar="N", help="Cases that run side by side.")
@click.option("--threshold", type=click.FloatRange(0, 1), default=1.0, metavar="X", help="The share that must pass.")
@click.option("--only", multiple=True, metavar="ID", help="Run only these cases.")
@click.option("--without", multiple=True, metavar="PART", help="Switch off a part of the help for small models.")
@click.option("--judge", metavar="NAME", help="The model that judges cases with a rubric.")
@click.option("--out", metavar="FILE", help="Where the JSON results go.")
@click.option("--junit", metavar="FILE", help="Write JUnit XML too.")
@json_option
@agent_options
def run_suite(
    file: str,
    spec: Spec,
    only: Sequence[str],
    without: Sequence[str],
    repeat: int,
    at_once: int | None,
    judge: str | None,
    **output: Any,
) -> int:
    """Run SUITE: a file, office, or by default starter. The same command resumes an interrupted evaluation."""
    suite = _only(load_suite(BUILT_IN.get(file) or Path(file)), only)
    if without:
        spec = spec.changed(variables={WITHOUT.name: ",".join(without)})
    return _run(_evaluation(suite, spec, repeat, at_once, judge), **output)


def _run(evaluation: Evaluation, threshold: float, out: str | None, junit: str | None, as_json: bool) -> int:
    path = Path(out) if out else load_settings().home / "evals" / f"{evaluation.fingerprint}.json"
    results, total = evaluation.open(path), evaluation.total
    if results.trials:
        note(f"Resuming: {len(results.trials)} of {total} are done.")
    try:
        with redirect_stdout(sys.stderr), closing(evaluation.run(results)) as trials:
            for trial in trials:
                report.write_json(results.to_dict(), path)
                verdict = "pass" if trial.passed else f"FAIL: {'; '.join(trial.failures)}"
                took = f"{counted(trial.steps, 'step')}, {trial.seconds:.1f} s{_runs([trial], ', run ')}"
                note(f"[{len(results.trials)}/{total}] {trial.case} ({took}) {verdict}")
    except OutageError as error:
        raise OutageError(f"{error} The same command resumes the evaluation.") from error
    if junit:
        report.write_junit(results, Path(junit))
    if as_json:
        write_json(results.to_dict(), sys.stdout)
    else:
        print(one_line(_summary(results)))
    note(f"The results are in {path}")
    return 0 if results.pass_rate >= threshold else 1


def _evaluation(suite: Suite, spec: Spec, repeat: int, at_once: int | None, judge: str | None) -> Evaluation:
    # Left out unless they are given, so that an evaluation which an earlier release began is still found.
    flags = {each.name: getattr(spec, each.name) for each in FLAGS}
    flags = {name: value for name, value in flags.items() if value or name not in ("agent", "thinking", "kits")}
    agent = build_agent(without_a_model(spec) if suite.is_recorded else spec)
    setup = [flags, judge, agent.host.profile, sorted(parts_left_out(agent.host.settings))]
    return Evaluation(suite, agent, repeat, at_once, judge, setup)


def _only(suite: Suite, names: Sequence[str]) -> Suite:
    wanted = [name for each in names for name in split_list(each)]
    if unknown := set(wanted) - {case.id for case in suite.cases}:
        raise ConfigError(f"The suite has no case {min(unknown)!r}.")
    suite.cases = [case for case in suite.cases if case.id in wanted or not wanted]
    return suite


def _summary(results: Report) -> str:
    trials = results.trials
    costs = [trial.cost for trial in trials if trial.cost is not None]
    later = sum((trial.follow_up_usage for trial in trials), Usage())
    cache = f"{later.cached_tokens / later.input_tokens:.0%} cached after first requests" if later.cached_tokens else ""
    parts = (
        f"{results.suite} on {results.model}: {results.passed}/{len(trials)} passed ({results.pass_rate:.0%})",
        counted(sum(trial.steps for trial in trials), "step"),
        f"{sum(trial.seconds for trial in trials):.0f} s",
        tokens_text(sum((trial.usage for trial in trials), Usage())),
        cache,
        say("cost-amount", cost_text(sum(costs) if len(costs) == len(trials) else None)),
    )
    return " · ".join(filter(None, parts))


@evaluate.command()
@click.argument("files", nargs=2, type=Path, metavar="BEFORE AFTER")
@json_option
def compare(files: tuple[Path, Path], as_json: bool) -> int:
    """Compare two results case by case, and exit with 1 if one got worse."""
    before, after = map(report.read_report, files)
    changes = list(report.compare(before, after))
    if as_json:
        write_json({"cases": [change._asdict() for change in changes]}, sys.stdout)
    else:
        for change in changes:
            print(f"{change.verdict:<8}{one_line(change.case):<24} {_score(change.before)} → {_score(change.after)}")
        print(f"before: {one_line(_summary(before))}\nafter:  {one_line(_summary(after))}")
    return int(any(change.verdict == "worse" for change in changes))


def _score(trials: list[Trial]) -> str:
    return f"{sum(trial.passed for trial in trials)}/{len(trials)}{_runs(trials, ' run ')}" if trials else "none"


def _runs(trials: list[Trial], label: str) -> str:
    """The last run of the trial that is most worth reading: one that failed, if any did."""
    run_ids = min(trials, key=lambda trial: trial.passed).run_ids
    return label + one_line(run_ids[-1]) if run_ids else ""


@evaluate.command()
@click.argument("run_id", required=False, metavar="[RUN]")
@click.option("--out", metavar="FILE", help="Where the recording goes.")
@store_options
def record(run_id: str | None, out: str | None, spec: Spec, as_json: bool) -> int:
    """Turn RUN (by default, this workspace's latest) into an offline case."""
    store = open_store(spec)
    run_id = run_id or store.latest_run(workspace_path(spec))
    if run_id is None:
        raise ConfigError(say("no-run-yet"))
    store, runs = runs_named(run_id, store)
    suite = recorded_suite(store, runs[-1])
    path = Path(out or f"{suite.name}.json")
    if path.exists() or path.suffix != ".json":
        raise ConfigError(f"Cannot record to {path}. Name a new file that ends in .json with --out.")
    report.write_json(suite, path)
    print(path)
    note(f"Replay it, with no model or network, by: longrein eval {path}")
    return 0
