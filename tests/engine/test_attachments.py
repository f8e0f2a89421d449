import base64
import io
import json

import pytest
from PIL import Image, ImageDraw, ImageFont
from scripted_server import call, calls, error

from longrein import Agent, ConfigError
from longrein.engine.agent import runner_of
from longrein.guards import pictures


def picture(size=(600, 160), kind="PNG", **options):
    drawn = Image.new("RGB", size, "white")
    ImageDraw.Draw(drawn).text((30, 50), "Total 4821.50", "black", ImageFont.load_default(48))
    drawn.save(data := io.BytesIO(), kind, **options)
    return data.getvalue()


def seen_in(message):
    urls = [part["image_url"]["url"] for part in message["content"] if part["type"] == "image_url"]
    return [Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))) for url in urls]


def test_a_photo_arrives_upright_scaled_down_and_without_its_metadata(server, cli, tmp_path):
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "A camera"
    (tmp_path / "收据.jpg").write_bytes(picture((4000, 2000), "JPEG", exif=exif))
    server.script("It is 4821.50.")
    assert cli("--attach", "../收据.jpg", "--json", "What is the total?").json()["unsupported"] == []
    [seen] = seen_in(server.requests[0]["messages"][1])
    assert seen.size == (784, 1568)
    assert not seen.getexif()


def test_a_picture_is_stored_once_and_goes_with_its_last_session(server):
    server.script(then="Seen.")
    agent = Agent(tools=[])
    store = runner_of(agent).store
    session = agent.run("Look", attachments=[picture()]).session_id
    agent.run("Again", session=session, attachments=[picture()])
    fork = agent.fork(session)
    assert store.database.value("SELECT count(*) FROM copies") == 1
    assert store.database.value("SELECT max(length(body)) FROM events") < 1500
    store.sessions.delete(store.acquire(session, ""))
    agent.run("And now?", session=fork)
    assert len(seen_in(server.requests[-1]["messages"][1])) == 1
    store.sessions.delete(store.acquire(fork, ""))
    assert store.database.value("SELECT count(*) FROM copies") == 0


def test_a_picture_that_is_read_follows_all_the_results_of_its_step(acting, server, workspace):
    (workspace / "a.png").write_bytes(picture())
    acting(calls(("files_read", {"path": "a.png"}), ("calculate", {"expression": "1+1"})))
    messages = server.requests[-1]["messages"]
    assert [each["role"] for each in messages[-3:]] == ["tool", "tool", "user"]
    assert len(seen_in(messages[-1])) == 1


@pytest.mark.parametrize(
    ("model", "shape"), [("anthropic/claude-opus-5", '"type": "base64"'), ("openai/gpt-6-luna", '"input_image"')]
)
def test_the_other_apis_get_pictures_in_their_own_form(server, model, shape):
    Agent(model, base_url=server.url, api_key="key-for-tests").run("Look", attachments=[picture()])
    assert shape in json.dumps(server.requests[0])


def test_a_model_that_turns_out_blind_gets_the_recognised_text_and_the_user_is_told(server):
    server.script(error(400, "unknown variant `image_url`, expected `text`"), "It is 4821.50.")
    result = Agent(tools=[]).run("What is the total?", attachments=[picture()])
    assert "4821.50" in server.requests[-1]["messages"][1]["content"]
    assert "cannot see pictures" in result.warnings[0]
    assert result.unsupported == ()


def test_without_recognition_the_user_is_told_what_to_install(server, monkeypatch):
    monkeypatch.setenv("LONGREIN_VISION", "no")
    monkeypatch.setattr(pictures, "has_extra", lambda _: False)
    server.script("I cannot see it.")
    assert "longrein[ocr]" in Agent(tools=[]).run("Look", attachments=[picture()]).warnings[0]


def test_a_short_document_is_sent_whole_and_leaves_the_workspace_alone(server, workspace, tmp_path):
    (tmp_path / "约定.txt").write_bytes("押金为三千元，退租时全额返还给承租人。".encode("gbk"))
    server.script("三千元。")
    Agent().run("押金多少？", attachments=[tmp_path / "约定.txt"])
    assert "押金为三千元" in server.requests[0]["messages"][1]["content"]
    assert list(workspace.iterdir()) == []


def test_a_table_from_elsewhere_can_be_queried_and_replaces_no_file(server, workspace, tmp_path):
    (workspace / "attachments").mkdir()
    (workspace / "attachments/sales.csv").write_text("mine")
    (tmp_path / "sales.csv").write_text("shop,amount\na,5\nb,7\n")
    server.script(call("sql_query", sql="SELECT sum(amount) FROM 'attachments/sales-2.csv'"), "12.")
    result = Agent().run("Total?", attachments=[tmp_path / "sales.csv"])
    assert "[[12]]" in server.results()[0]
    assert "attachments/sales-2.csv" in result.warnings[0]
    assert (workspace / "attachments/sales.csv").read_text() == "mine"


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (["absent.png"], "no such file"),
        ([picture()[:60]], "damaged"),
        ([b"%PDF-1.7 and no more"], "Cannot attach attachment-1.pdf"),
        (["pay.txt"], "private"),
        ("pay.txt", "must be a list"),
    ],
)
def test_what_cannot_be_attached_is_named_before_any_request(workspace, given, cause):
    (workspace / "pay.txt").write_text("secret")
    with pytest.raises(ConfigError, match=cause):
        Agent("deepseek/deepseek-flash", api_key="key-for-tests", private=["pay.txt"]).run("Look", attachments=given)


def test_figures_are_checked_again_in_a_later_turn_that_looks_something_up(server, workspace):
    (workspace / "rent.txt").write_text("The rent is 1450.")
    server.script("It is 4821.50.", call("files_read", path="rent.txt"), "The rent is 1540.")
    agent = Agent()
    assert not agent.run("What is the total?", attachments=[picture()], session="one").unsupported
    assert agent.run("And the rent?", session="one").unsupported == ("1540",)
