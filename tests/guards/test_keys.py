"""Text that is shaped like a key reaches no model, from whatever file. Every key here is invented."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from longrein import Agent
from longrein.kits.files.masked_text import MaskedText
from longrein.machine.keys import without_keys
from longrein.machine.secrets import MASK, Secrets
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
        *(f'os.environ["API_KEY"] = "{BODY}"', f'API_KEY: str = "{BODY}"', f'secretKey: "{BODY}"', f"--token {BODY}"),
        *(f"SECRET_KEY_BASE={BODY}", f"**API key:** {BODY}", f"/maps?key={BODY}", f'getenv("TOKEN", "{BODY}")'),
        *(f"ya29.{BODY}", f"d.txt:7:{(BODY * 2)[:64]}\n"),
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
        *("runs/lr-1e-4-bs32-ep10-wd1e-2/log.txt", "sk-2024Q1-sales-v2-final3.csv", "ASIAPACIFICNORTHEAST"),
        *('s3_key = "exports/2024Q1/report_v2_a1"', "token = base64url_sha256_hmac_v2", "0123456789abcdef" * 4),
        *(
            "http://localhost:3000?email=ana@example.com",
            "docker://node:20-alpine@sha256:00",
            "tokenizer: Qwen2ForCausalLM7B",
        ),
        '"order_key": "550e8400-e29b-41d4-a716-4466554400ab"',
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


def test_keys_under_one_label_are_never_swapped(workspace):
    real = f"[prod]\nkey = {KEY}\n[dev]\nkey = {KEY}2\n"
    (workspace / "a.ini").write_text(real)
    swapped, longer = (
        f"[dev]\nkey = {MASK}\n[prod]\nkey = {MASK}\n",
        f"[prod]\nkey = {MASK}\n[dev]\nkey = {MASK}\nn = 1\n",
    )
    steps = [call("files_write", path="a.ini", content=each) for each in (swapped, longer)]
    result = Agent(ScriptedModel(*steps, "Done."), allow=["*"]).run("Go")
    assert [each.ok for each in result.tool_calls] == [False, True]
    assert (workspace / "a.ini").read_text() == f"{real}n = 1\n"


def test_no_command_writes_a_mask_that_it_has_copied_and_a_removal_is_named(sandbox, workspace):
    (workspace / "a.py").write_text(real := f'KEY = "{KEY}"\n')
    steps = [
        call("files_read", path="a.py"),
        call("shell_run", command=f"echo 'KEY = \"{MASK}\"' > a.py"),
        call("shell_run", command=f"echo Ana | sed 's/Ana/{MASK}/'"),
        call("files_edit", path="a.py", old=f'"{MASK}"', new="None"),
    ]
    result = Agent(ScriptedModel(*steps), allow=["shell_run"]).run("Go")
    assert [each.ok for each in result.tool_calls[:3]] == [True, False, True]
    assert result.approvals[0].title == "Change a.py, removing a key"
    assert (workspace / "a.py").read_text() == real


def test_a_piped_file_is_masked_too(server, cli):
    server.script("Fine.")
    cli("Explain", stdin=f"ARK_API_KEY=550e8400-e29b-41d4-a716-446655440000\n{KEY}".encode())
    assert f"ARK_API_KEY={MASK}\n{MASK}" in server.requests[0]["messages"][-1]["content"]


def test_a_users_own_tool_can_still_hand_the_model_a_token():
    def log_in() -> str:
        return KEY

    Agent(model := ScriptedModel(call("log_in"), "Done."), tools=[log_in]).run("Go")
    assert model.requests[-1].messages[-1].text == KEY


@given(st.lists(st.sampled_from([KEY, f"ghp_{BODY}", MASK, BLOCK, "a = ", "\n", "\r\n", " ", "字"])).map("".join))
def test_writing_back_what_was_seen_gives_the_real_text(real):
    seen = MaskedText("a.txt", real, Secrets())
    assert seen.replacement((0, len(seen.text)), seen.text) == (0, len(real), real)
