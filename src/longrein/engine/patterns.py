"""The usual shapes of workflow. Each takes steps and gives a step, so they nest."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from typing import Annotated, Any, Literal, TypeVar, overload

from msgspec import Meta, Struct

from longrein.core.typevars import Shape
from longrein.core.words import say
from longrein.engine.flow import Flow, In, Out, Step, StepError
from longrein.tools.output import for_the_model
from longrein.tools.plain_functions import require_plain

Middle = TypeVar("Middle")
Later = TypeVar("Later")
Choice = TypeVar("Choice", bound=Hashable)

MOST_TASKS = 12

_PLANNING = say("making-plan")


class Tasks(Struct):
    tasks: Annotated[list[str], Meta(min_length=1, max_length=MOST_TASKS)]


class Verdict(Struct):
    feedback: str
    passed: bool


class StepReport(Struct):
    result: str
    succeeded: bool


@overload
def ask(instruction: str, *, agent: Any = None) -> Step[Any, str]: ...
@overload
def ask(instruction: str, *, output: Shape[Out], agent: Any = None) -> Step[Any, Out]: ...
def ask(instruction: str, *, output: Any = None, agent: Any = None) -> Step[Any, Any]:
    """One model step: the instruction, and then the input."""
    return lambda flow, value: flow.ask(f"{instruction}\n\n{for_the_model(value)}".strip(), output=output, agent=agent)


@overload
def chain(first: Step[In, Middle], second: Step[Middle, Out], /) -> Step[In, Out]: ...
@overload
def chain(first: Step[In, Middle], second: Step[Middle, Later], third: Step[Later, Out], /) -> Step[In, Out]: ...
@overload
def chain(*steps: Step[Any, Any]) -> Step[Any, Any]: ...
def chain(*steps: Step[Any, Any]) -> Step[Any, Any]:
    """Each step gets the output of the one before."""
    require_plain("A step", *steps)

    def chained(flow: Flow, value: Any) -> Any:
        for step in steps:
            value = step(flow, value)
        return value

    return chained


def gate(holds: Callable[[In], object], otherwise: str) -> Step[In, In]:
    """Passes its input on, or stops the workflow with the reason `otherwise`."""
    require_plain("A gate's test", holds)

    def gated(flow: Flow, value: In) -> In:
        if not holds(value):
            raise StepError(otherwise)
        return value

    return gated


def route(routes: Mapping[str, Step[In, Out]]) -> Step[In, Out]:
    """The model picks the key that describes the input, and that key's step gets it."""
    require_plain("A step", *routes.values())
    kind: Any = Literal[tuple(routes)]

    def routed(flow: Flow, value: In) -> Out:
        return routes[
            flow.ask(
                f"Which kind is this?\n\n{for_the_model(value)}", output=kind, tools=[], label=say("sorting-request")
            )
        ](flow, value)

    return routed


def sections(*steps: Step[In, Out]) -> Step[In, list[Out]]:
    """Every step gets the same input, in parallel."""
    require_plain("A step", *steps)
    return lambda flow, value: flow.each(lambda branch, step: step(branch, value), steps)


def vote(step: Step[In, Choice], times: int = 3) -> Step[In, Choice]:
    """The commonest of several tries. One that fails has no vote, and a tie goes to the earliest."""
    require_plain("A step", step)

    def ballot(flow: Flow, value: In) -> list[Choice]:
        try:
            return [step(flow, value)]
        except StepError:
            return []

    def voted(flow: Flow, value: In) -> Choice:
        votes = [choice for each in flow.each(ballot, [value] * times) for choice in each]
        if not votes:
            raise StepError(f"All {times} tries failed, so there is nothing to vote on.")
        counts = Counter(map(for_the_model, votes))
        return max(votes, key=lambda choice: counts[for_the_model(choice)])

    return voted


def orchestrate(worker: Step[str, Any] | None = None) -> Step[str, str]:
    """The model splits the request, workers take the parts in parallel, and the model joins what they found."""
    require_plain("A step", worker)

    def orchestrated(flow: Flow, request: str) -> str:
        prompt = f"Split this into a few independent tasks, each with all that its worker needs to know.\n\n{request}"
        tasks = flow.ask(prompt, output=Tasks, tools=[], label=_PLANNING).tasks
        results = flow.each(worker or ask(""), tasks)
        return _concluded(flow, request, list(zip(tasks, map(for_the_model, results), strict=True)))

    return orchestrated


def refine(draft: Step[str, str], criteria: str, rounds: int = 3) -> Step[str, str]:
    """A draft is judged and redone until it meets the criteria. After `rounds` drafts, the workflow fails."""
    require_plain("A step", draft)

    def refined(flow: Flow, request: str) -> str:
        brief, feedback = request, ""
        for _ in range(rounds):
            text = draft(flow, brief)
            prompt = f"Judge whether the draft meets the criteria.\n\nCriteria: {criteria}\nRequest: {request}"
            verdict = flow.ask(f"{prompt}\n\nDraft:\n{text}", output=Verdict, tools=[], label=say("judging-draft"))
            if verdict.passed:
                return text
            feedback = verdict.feedback
            brief = f"{request}\n\nYour earlier draft:\n{text}\n\nRedo it, to meet this feedback: {feedback}"
        raise StepError(f"No draft met the criteria in {rounds} rounds: {feedback}")

    return refined


def plan_and_execute(replans: int = 2) -> Step[str, str]:
    """The model plans, the steps are taken in turn, and after one that fails the rest is planned again."""

    def executed(flow: Flow, request: str) -> str:
        done, failures = list[tuple[str, str]](), list[str]()

        def planned() -> list[str]:
            prompt = f"List the fewest steps that are left to carry out this request, in order.\n\n{request}"
            return flow.ask(
                "\n\n".join([prompt, *_findings(done), *failures]), output=Tasks, tools=[], label=_PLANNING
            ).tasks

        left = planned()
        while left:
            flow.show_plan([task for task, _ in done], left)
            prompt = "\n\n".join([f"The whole request: {request}", *_findings(done), f"Do only this step: {left[0]}"])
            try:
                outcome = flow.ask(prompt, output=StepReport, label=left[0])
            except StepError as error:
                outcome = StepReport(str(error), False)
            if outcome.succeeded:
                done.append((left.pop(0), outcome.result))
                continue
            failures.append(f"This step failed, so find another way: {left[0]}\n{outcome.result}")
            if len(failures) > replans:
                raise StepError(f"The plan failed {len(failures)} times, last at: {left[0]} ({outcome.result})")
            left = planned()
        flow.show_plan([task for task, _ in done], [])
        return _concluded(flow, request, done)

    return executed


def _findings(done: list[tuple[str, str]]) -> list[str]:
    return [f"Done: {task}\n{result}" for task, result in done]


def _concluded(flow: Flow, request: str, done: list[tuple[str, str]]) -> str:
    prompt = "\n\n".join([request, *_findings(done), "Answer the request from these results."])
    return flow.ask(prompt, tools=[], label=say("writing-answer"))
