"""Unit tests and an evaluation, with a script in the model's place."""

from typing import assert_type

from checks import names_the_cause
from triage import Cluster, Triage, agent

from longrein import Agent
from longrein.evals import Case, Expect, evaluate
from longrein.testing import ScriptedModel, call

ALERT = "Alert: checkout returns 500 on /pay"


def script() -> ScriptedModel:
    return ScriptedModel(
        call("investigate", task=ALERT),
        call("read_logs", service="checkout"),  # the sub-agent names no model, so it follows the same script
        '{"cause": "KeyError in price.py", "began_with_a_deploy": true}',
        call("runbooks__read", service="checkout"),
        call("roll_back", service="checkout"),
        '{"service": "checkout", "severity": "high", "summary": "A deploy broke payments."}',
    )


def test_nothing_is_rolled_back_until_someone_approves() -> None:
    assert_type(agent, Agent[Cluster, Triage])
    with agent.override(model=script(), deps=(cluster := Cluster())):
        [approval] = agent.run(ALERT).approvals
        assert (approval.tool, cluster.versions["checkout"]) == ("roll_back", 41)
        triage = agent.decide(approval.id, "approve").raise_for_status().output
    assert (assert_type(triage, Triage).severity, cluster.versions["checkout"]) == ("high", 40)


def test_a_refusal_leaves_the_cluster_alone() -> None:
    cluster = Cluster()
    case = Case(
        id="refused",
        turns=ALERT,
        deps=cluster,
        approvals="deny",
        expect=Expect(calls=["read_logs"]),
        checks=[names_the_cause, lambda result: cluster.versions["checkout"] == 41],
    )
    with agent.override(model=script()):
        evaluate(agent, [case]).raise_for_failures()
