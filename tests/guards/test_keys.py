"""Text that is shaped like a key reaches no model, from whatever file. Every key here is invented."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from longrein import Agent
from longrein.host.keys import without_keys
from longrein.host.secrets import MASK, Secrets
from longrein.kits.files.masked_text import MaskedText
from longrein.testing import ScriptedModel, call

BODY = "Zx81kQm3Vt7Lw2Ne5Rb9Hy4Uc6Pa0Sd1Fg"
KEY = f"sk-proj-{BODY}"
BLOCK = f"-----BEGIN RSA PRIVATE KEY-----\n{BODY}{BODY}\n{BODY}+/{BODY}\nZx81kQ==\n-----END RSA PRIVATE KEY-----\n"


@pytest.mark.parametrize(
    "text",
    [
        *(f"use {start}{BODY} here" for start in ("sk-", "sk-ant-api03-", "ghp_", "hf_", "xoxb-", "AIza", "sk_live_")),
        *(f'{{"accessKeySecret": "{BODY}"}}', f"aws_secret_access_key = {BODY}/a+b", f"<token>{BODY}</token>"),
        *(f"密钥：{BODY}。", f"密钥是sk-{BODY}请保管", f"Authorization: Bearer {BODY}", f"SIGNING_KEY='{BODY}'"),
        *("mysql://app:Zx81kQ!m@db/shop", f"eyJ{BODY}.eyJ{BODY}.{BODY}", BLOCK, BLOCK.replace("\n", "\\n")),
    ],
)
def test_a_key_is_masked(text):
    assert "x81kQ" not in without_keys(text)


@pytest.mark.parametrize(
    "text",
    [
        *("pip install sk-learn-for-beginners-2", "api_key = os.environ['OPENAI_API_KEY']", "token = fetch_token_v2()"),
        *("commit 9fceb02d0ae598e95dc970b74767f19372d61af8", "id: 550e8400-e29b-41d4-a716-446655440000"),
        *(
            "primary_key = 550e8400e29b41d4a716446655440000",
            "Wi-Fi password: sunflower24",
            "发票号码：04400190011112345678",
        ),
        *("https://example.org:8080/a@b", "postgres://USER:PASSWORD@HOST/DB", "task-20260101-quarterly-report-v2"),
        "A key starts with -----BEGIN PRIVATE KEY-----\nand is then followed by many lines.\nTotal\n",
    ],
)
def test_ordinary_text_is_left_as_it_is(text):
    assert without_keys(text) == text


def test_no_tool_attachment_or_guide_shows_a_key_or_a_piece_of_one(sandbox, workspace, tmp_path):
    (workspace / "settings.py").write_text(f"# shop settings\n{'pad ' * 40}KEY = '{KEY}'\n{BLOCK}port = 81\n")
    (workspace / "apps.csv").write_text(f"app,login\nshop,{'x' * 25} {KEY}\n")
    (workspace / "AGENTS.md").write_text(f"Deploy with {KEY}")
    Agent(ScriptedModel(call("files_write", path="a.docx", content=f"shop settings {KEY}"), "Done.")).run("Go")
    steps = [
        *(call("files_read", path=name) for name in ("settings.py", "a.docx")),
        call("files_read", path="settings.py", start_line=2, start_column=180),
        call("files_read", path="settings.py", start_line=5),
        *(call("files_search", query=words) for words in ("pad", "sk-proj-Z", "+/")),
        call("docs_search", query="shop settings"),
        call("sql_schema"),
        *(call("sql_query", sql=f"SELECT {what} FROM apps") for what in ("*", "login::INT")),
        call("shell_run", command="cat settings.py"),
        call("files_edit", path="settings.py", old="pad KEY = 'x'", new="y"),
    ]
    model = ScriptedModel(steps, "Done.")
    Agent(model, allow=["*"]).run("Go", attachments=[f"token: {BODY}".encode()])
    told = model.requests[-1].instructions + str([each.text for each in model.requests[-1].messages])
    assert not any(BODY[start : start + 6] in told for start in range(len(BODY) - 6))
    assert "port = 81" in told
    assert "x81kQ" not in (tmp_path / "home/sql-audit.jsonl").read_text()


def test_a_document_or_a_cell_with_a_key_is_not_overwritten_with_the_mask(workspace):
    steps = [
        call("files_write", path="a.docx", content=f"Use {KEY}"),
        call("files_write", path="a.xlsx", content=f"| login |\n| - |\n| {KEY} |"),
        call("files_write", path="a.docx", content=f"Please use {MASK}"),
        call("sheet_edit", path="a.xlsx", cells={"A2": f"{MASK} (old)"}),
    ]
    result = Agent(ScriptedModel(*steps, "Done."), allow=["*"]).run("Go")
    assert [each.ok for each in result.tool_calls] == [True, True, False, False]


def test_a_users_own_tool_can_still_hand_the_model_a_token():
    def log_in() -> str:
        return KEY

    Agent(model := ScriptedModel(call("log_in"), "Done."), tools=[log_in]).run("Go")
    assert model.requests[-1].messages[-1].text == KEY


@given(st.lists(st.sampled_from([KEY, f"ghp_{BODY}", MASK, BLOCK, "a = ", "\n", "\r\n", " ", "字"])).map("".join))
def test_writing_back_what_was_seen_gives_the_real_text(real):
    seen = MaskedText("a.txt", real, Secrets())
    assert seen.replacement((0, len(seen.text)), seen.text) == (0, len(real), real)
