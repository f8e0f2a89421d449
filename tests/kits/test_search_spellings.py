"""Search finds what people type, and an answer is held to the file that it names."""

import pytest

from longrein import Agent
from longrein.formats.numerals import numeral
from longrein.kits.documents.index import Index
from longrein.testing import ScriptedModel, call


@pytest.fixture
def best(use, workspace):
    def texts(query, *contents):
        for number, content in enumerate(contents):
            (workspace / f"{chr(0x100 + number)}.txt").write_text(content, "utf-8")
        return [each["text"] for each in use("docs_search", query=query)["passages"]]

    return texts


@pytest.mark.parametrize(
    ("query", "wanted", "others"),
    [
        (
            "第17条是什么",
            "第十七条 按时交租。",
            [f"第{numeral(n, 'chineseCounting')}条 按时交租。" for n in (7, 10, 27)],
        ),
        ("第二十一条", "第21条 按时交租。", ["第2条 十一月交租。", "第二十条 一次交清。"]),
        ("clause 4.2", "4.2 Rent is due monthly.", ["2.4 Rent is due.", "Clause 4 has 2 parts."]),
        ("哪笔是64500元", "金额为64,500.00元。", ["金额为500元。", "金额为64元。"]),
        ("$64,500", "The fee is 64500.", ["The fee is 500.", "Of 64 fees, 500 are late."]),
        ("6.45万的合同", "合同价陆万肆仟伍佰元整。", ["合同价6万元。", "合同价45万元。"]),
        ("2026年3月9日的会", "会议于2026-03-09举行。", ["会议于2026年9月3日举行。", "会议于2026年3月举行，历时9日。"]),
        ("the meeting of 2026-03-09", "The meeting was on 9 March 2026.", ["The meeting was on 2026-09-03."]),
        ("三月九日的会", "会议于2026/3/9举行。", ["会议于三月举行，历时九日。"]),
        ("HT2026017", "编号 HT-2026-017。", ["编号 HT-2026-018。"]),
        ("ht-2026-017", "编号 HT2026017。", ["编号 HT-017-2026。"]),
        ("发票怎么报销", "發票須於月底前報銷。", ["怎么请假，见手册。"]),
        ("發票", "发票须于月底前报销。", ["投票结果。"]),
    ],
)
def test_another_spelling_finds_it(best, query, wanted, others):
    assert best(query, *others, wanted)[0] == wanted


@pytest.mark.parametrize(("query", "line"), [("64500", "共 64,500 元"), ("64,500", "共 64500 元"), ("发票", "發票")])
def test_a_literal_search_overlooks_commas_and_script(use, workspace, query, line):
    (workspace / "a.txt").write_text(line, "utf-8")
    assert use("files_search", query=query) == f"a.txt:1: {line}"


def test_many_copies_of_a_passage_leave_room_for_its_amendment(best):
    amendment = "From July the rule on mileage changes for all staff, and the rate is 52 pence."
    assert amendment in best("What is the mileage rate?", *["The mileage rate is 45 pence."] * 170, amendment)[:2]


def test_a_rename_that_another_search_has_seen_first_empties_nothing(use, workspace, monkeypatch):
    (workspace / "old.txt").write_text("The penalty is 4821 dollars.")
    use("docs_search", query="penalty")
    (workspace / "old.txt").rename(workspace / "new.txt")
    passages_in = Index.passages_in

    def after_the_other_search(index, path):
        monkeypatch.setattr(Index, "passages_in", passages_in)
        use("docs_search", query="penalty")
        return passages_in(index, path)

    monkeypatch.setattr(Index, "passages_in", after_the_other_search)
    assert use("docs_search", query="penalty")["passages"][0]["path"] == "new.txt"


def test_a_search_that_follows_an_idle_one_sees_each_kind_of_change(use, workspace):
    def found():
        first, second = ([each["text"] for each in use("docs_search", query="rent")["passages"]] for _ in range(2))
        assert first == second
        return first

    (workspace / "flats").mkdir()
    (file := workspace / "flats/a.txt").write_text("The rent is 10.")
    assert found() == ["The rent is 10."]
    file.write_text("The rent is 20.")
    assert found() == ["The rent is 20."]
    file.unlink()
    assert found() == []


def answered(workspace, answer):
    (workspace / "Acme lease.txt").write_text("The deposit is 950 euros, and is returned within a month of leaving.")
    (workspace / "Bolt lease.txt").write_text("The deposit is 950 euros. The rent is 1375 euros.")
    return Agent(model=ScriptedModel(call("docs_search", query="deposit rent"), answer)).run("What are the terms?")


def test_the_file_that_the_answer_names_is_the_one_that_is_cited(workspace):
    result = answered(workspace, "Under the Bolt lease the deposit is 950 euros, returned on leaving.")
    assert [source.path for source in result.sources] == ["Bolt lease.txt"]


@pytest.mark.parametrize(("name", "unsupported"), [("Acme", ("1375",)), ("Bolt", ())])
def test_a_figure_from_another_file_than_the_one_named_is_marked(workspace, name, unsupported):
    assert answered(workspace, f"{name} lease.txt gives a rent of 1375 euros.").unsupported == unsupported
