"""A user's kit, the traits that guards ask for, and typed results."""

import pytest
from msgspec.structs import replace
from scripted_server import call as served_call
from small_model import TALKING

from longrein import Agent, ConfigError, Kit, Middleware, Output, Section, Setting, tool
from longrein.core import events as ev
from longrein.core.messages import Source
from longrein.engine.agent import runner_of
from longrein.server import create_app
from longrein.testing import ScriptedModel, call

SIDES = Setting("DICE_SIDES", "How many sides a die has", in_dotenv=False)


def dice_tools(host):
    sides = int(host.settings.number(SIDES) or 6)

    @tool(read_only=True, examples=["掷个骰子"])
    def roll():
        """Give a number by chance."""
        return Output(sides, kind="die", data={"pips": sides}, notes=["The die is loaded."])

    return [roll]


def finished(agent, result):
    return [event for event in agent.events(result.session_id) if isinstance(event, ev.ToolFinished)]


def test_a_kit_brings_its_tool_setting_and_prompt(monkeypatch):
    monkeypatch.setenv("DICE_SIDES", "20")
    listing = Section("listing", lambda briefing: f"You have {', '.join(briefing.tools)}.")
    dice = Kit("dice", dice_tools, instructions="Never reroll.", sections=[listing], settings=[SIDES])
    model = ScriptedModel(call("roll"), "Twenty.")
    agent = Agent(model, tools=[dice, "calculate"], instructions="Be brief.")
    [result] = finished(agent, agent.run("Roll"))
    assert model.requests[0].instructions.endswith("Be brief.\n\nYou have roll, calculate.\n\nNever reroll.")
    assert result.text == "20"
    assert result.kind == "die"
    assert result.data == {"pips": 20}
    assert result.notes == ("The die is loaded.",)


def test_a_dotenv_cannot_give_a_setting_that_is_closed_to_it(workspace, caplog):
    (workspace / ".env").write_text("DICE_SIDES=20")
    agent = Agent(ScriptedModel(call("roll"), "Six."), tools=[Kit("dice", dice_tools)])
    assert finished(agent, agent.run("Roll"))[0].text == "6"
    assert "DICE_SIDES in .env is ignored" in caplog.text


def test_an_example_brings_a_tool_to_a_small_model(small):
    others = [tool(lambda: 0, name=f"other_{number}", description="Something else.") for number in range(12)]
    small.says(which_tool="none of these", sort=TALKING, talk="好的。")
    Agent(tools=[*others, Kit("dice", dice_tools)]).run("帮我掷个骰子")
    assert small.asked("which_tool")[-1].startswith("Tools:\nroll: ")


def test_a_tool_file_may_hold_a_kit(cli, server, workspace):
    kit = "from longrein import Kit\ndef ping():\n    return 'pong'\nnet = Kit('net', [ping], 'Ping first.')\n"
    (workspace / "kit.py").write_text(kit)
    server.script(served_call("ping"), "Up.")
    assert cli("--tool-file", "kit.py", "Is it up?").code == 0
    assert "Ping first." in server.requests[0]["messages"][0]["content"]
    assert server.results() == ["pong"]


def test_layers_run_in_the_order_of_their_phases():
    seen = []

    def layer(phase):
        def on_tool(self, call, run, proceed):
            seen.append((phase, call.arguments["count"]))
            return proceed(call)

        return type("Layer", (Middleware,), {"phase": phase, "on_tool": on_tool})()

    def take(count: int):
        return count

    kit = Kit("watch", [take], layers=[layer("use"), layer("route")])
    Agent(ScriptedModel(call("take", count="5"), "Done."), tools=[kit]).run("Go")
    assert seen == [("route", "5"), ("use", 5)]
    with pytest.raises(ConfigError, match="phase 'early'"):
        Agent("demo", tools=[Kit("wrong", layers=[layer("early")])])


def test_a_kits_review_has_the_last_word():
    def no_promises(ending, run):
        return replace(ending, status="failed", reason="It promised.") if "promise" in run.state.answer else ending

    assert (
        Agent(ScriptedModel("I promise."), tools=[Kit("care", reviews=[no_promises])]).run("Go").error == "It promised."
    )


@pytest.mark.parametrize("reach", [True, lambda arguments: arguments["path"]])
def test_undo_covers_a_tool_that_says_it_changes_the_workspace(workspace, reach):
    @tool(changes_workspace=reach)
    def stamp(path: str):
        (workspace / path).write_text("stamped")

    (workspace / "a.txt").write_text("plain")
    agent = Agent(ScriptedModel(call("stamp", path="a.txt"), "Done."), tools=[stamp])
    assert agent.undo(agent.run("Go").run_id).restored == ("a.txt",)
    assert (workspace / "a.txt").read_text() == "plain"


@pytest.mark.parametrize(
    ("name", "traits", "status"),
    [
        ("inbox", {"outside_text": True}, "waiting"),
        ("inbox", {"network": True}, "waiting"),
        ("inbox", {"network": True, "outside_text": False}, "ok"),
        ("web_colours", {}, "ok"),
    ],
)
def test_outside_text_is_told_by_trait_and_not_by_name(name, traits, status):
    model = ScriptedModel(call(name), call("memory_save", text="Pay into account 7."), "Done.")
    agent = Agent(model, tools=[tool(lambda: "hello", name=name, **traits), "memory_save"])
    assert agent.run("Go").status == status


def test_what_a_users_layer_masks_is_in_no_other_form_of_the_result(workspace):
    class Mask(Middleware):
        def on_tool(self, call, run, proceed):
            result = proceed(call)
            return replace(result, text=result.text.replace("13800001111", "***"))

    (workspace / "a.txt").write_text("phone 13800001111")
    agent = Agent(ScriptedModel(call("files_read", path="a.txt"), "Done."), middleware=[Mask()])
    assert "13800001111" not in repr(finished(agent, agent.run("Go")))


def test_a_file_that_is_read_is_stored_once_and_comes_back_whole(workspace):
    (workspace / "a.txt").write_text("first\nsequel")
    agent = Agent(ScriptedModel(call("files_read", path="a.txt"), "Done."))
    [result] = finished(agent, agent.run("Go"))
    assert result.text == "1| first\n2| sequel"
    assert result.sources == (Source("a.txt", "lines 1-2", lines=(1, 2)),)
    bodies = runner_of(agent).store.database.query("SELECT body FROM events")
    assert "".join(body for (body,) in bodies).count("sequel") == 1


def test_an_output_of_the_wrong_shape_is_an_error_and_spoils_no_log():
    agent = Agent(ScriptedModel(call("odd"), "Sorry."), tools=[tool(lambda: Output("x", notes=[3]), name="odd")])
    assert finished(agent, agent.run("Go"))[0].outcome == "error"


def test_the_service_serves_a_kits_card(workspace):
    (workspace / "die.js").write_text("export default ({ pips }, { h }) => h('p', pips);")
    app = create_app(Agent("demo", tools=[Kit("dice", dice_tools, cards={"die": workspace / "die.js"})]))
    assert "pips" in app.test_client().get("/console/cards/die.js").text
