"""Talking, and looking things up. Code does the looking: documents, tables and notes compete in one search."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from longrein.core.messages import Source, text_of
from longrein.core.tokens import clip, text_tokens
from longrein.formats.kinds import kind_of
from longrein.guards.narrow.answering import read
from longrein.guards.narrow.named import named_files
from longrein.host.terms import telling_terms
from longrein.host.text import paragraphs
from longrein.tools.desk import COUNTING, KNOWING, LOOKING, TALKING, Desk, Form, Work

_PASSAGES = 4
_PASSAGE_TOKENS = 900
_WHOLE_FILE_TOKENS = 1900
_STRONG = 0.45  # of a passage, for it to be read though the request did not seem to be about the files

OTHER_WORDS = Form(
    "other words",
    "A search found no answer. List other words that the answer's text might use: synonyms, and names seen so far.",
    [
        ("Question: Who fixes the lift?", "elevator repair maintenance contractor service"),
        ("Question: 出差住酒店能报多少？", "差旅 住宿 宾馆 标准 报销 每晚"),
        (
            "[Red Mill.md] Red Mill is a novel by Ada Quill.\n\nQuestion: Where was the author of Red Mill born?",
            "Ada Quill born birthplace",
        ),
    ],
    most_tokens=40,
)


def look_up(desk: Desk) -> str:
    if (answer := _in_named_files(desk)) is not None:
        return answer
    passages = _search(desk, desk.question)
    is_table_first = bool(passages) and bool(kind_of(Path(passages[0].path), peek=False))
    answer = desk.hand_over(COUNTING) if is_table_first and not _is_all_of_it(desk, passages[0]) else None
    return answer or _in_passages(desk, passages, is_table_first) or nothing_found(desk)


def nothing_found(desk: Desk) -> str:
    unread = [
        note for each in desk.run.state.calls.values() if each.result.kind == "passages" for note in each.result.notes
    ]
    said = desk.words("I could not find that in your files.", "没有在你的文件里找到相关内容。")
    return paragraphs(said, "\n".join(dict.fromkeys(unread)))


def general(desk: Desk) -> str | None:
    """From the request alone, a question about the user's own articles looks like general knowledge."""
    passages = _search(desk, desk.question, _STRONG)
    return (_read(desk, passages) if passages else None) or desk.converse()


def _in_passages(desk: Desk, passages: list[Source], has_tried_tables: bool) -> str | None:
    if answer := _read(desk, passages):
        return answer
    if "second_search" not in desk.without and "docs_search" in desk.offered:
        seen = clip(_material(passages[:2]), 300)
        words = desk.ask(OTHER_WORDS, paragraphs(seen, f"Question: {clip(desk.question, 150)}"))
        new = [each for each in _search(desk, f"{desk.question} {words}") if each not in passages]
        if new and (answer := _read(desk, [*new[:3], *passages[:1]])):
            return answer
        passages = [*passages, *new]
    has_table = any(kind_of(Path(each.path), peek=False) for each in passages)
    return desk.hand_over(COUNTING) if not has_tried_tables and (has_table or not passages) else None


def _in_named_files(desk: Desk) -> str | None:
    """A short file is read whole, with any that it points to. A long one is searched."""
    present, absent = named_files(desk, desk.question)
    if "files_read" not in desk.offered or not (present or absent):
        return None
    results = {name: desk.call("files_read", path=name) for name in (present or absent)[:3]}
    if not any(result.outcome == "ok" for result in results.values()):
        cause = next(iter(results.values())).text.removeprefix("Error: ")
        return desk.words(f"I cannot read it: {cause}", f"无法读取：{cause}")
    texts = {name: text_of(each.parts, numbered=False) for name, each in results.items() if each.outcome == "ok"}
    is_short = text_tokens("".join(texts.values())) <= min(_WHOLE_FILE_TOKENS, desk.room)
    if is_short and not any(result.data.get("more") for result in results.values()):
        pointed = [name for name in named_files(desk, "\n".join(texts.values()))[0] if name not in texts]
        for name in [name for name in pointed if telling_terms(Path(name).stem) & telling_terms(desk.question)][:2]:
            texts[name] = clip(text_of(desk.call("files_read", path=name).parts, numbered=False), _PASSAGE_TOKENS)
        answer = read(desk, "\n\n".join(f"[{name}]\n{text}" for name, text in texts.items()))
    else:
        answer = None
    if answer is None and any(kind_of(Path(name), peek=False) for name in texts):
        answer = desk.hand_over(COUNTING)
    if answer is None and not is_short:
        answer = _read(
            desk, [each for each in _search(desk, desk.question, limit=12) if each.path in texts][:_PASSAGES]
        )
    return answer or nothing_found(desk)


def _is_all_of_it(desk: Desk, passage: Source) -> bool:
    size = desk.look("size", lambda: desk.workspace.locate(passage.path).stat().st_size)
    return bool(size <= 2 * len(passage.text.encode()))


def _search(desk: Desk, query: str, least_strength: float = 0, limit: int = _PASSAGES) -> list[Source]:
    if "docs_search" not in desk.offered:
        return []
    result = desk.call("docs_search", query=clip(query, 300), limit=limit)
    strengths = result.data.get("strengths", [])
    return list(result.sources) if max(strengths, default=0) >= least_strength else []


def _read(desk: Desk, passages: list[Source]) -> str | None:
    """The answer from these passages and the user's notes, with the place that it came from."""
    notes = [text.partition("\n")[2] for text in desk.run.context.notes]
    material = "\n".join(
        [*(f"[The user's notes] {text}" for text in notes), clip(_material(passages), _PASSAGE_TOKENS)]
    )
    return read(desk, material.strip()) if passages or notes else None


def _material(passages: Sequence[Source]) -> str:
    return "\n".join(f"[{PurePosixPath(each.path).name}] {each.text}" for each in passages)


WORK = [
    Work(
        TALKING,
        [
            "Hello there!",
            "好的，辛苦了",
            "Think of a name for my bakery",
            "把这句翻成英文：会议改到下午",
            "Shorten this: we are sorry that the file is late",
            "写一首关于下雪的小诗",
        ],
        lambda desk: desk.converse(),
    ),
    Work(KNOWING, ["What is the boiling point of water?", "长江有多长？", "Who wrote Hamlet?"], general),
    Work(
        LOOKING,
        [
            "请年假要提前几天申请？",
            "What did we agree with the landlord?",
            "我工龄 3 年，按制度补贴是多少？",
            "What is the last error in server.log?",
            "我平时爱喝什么？",
            "Summarise the minutes",
            "资料里说这座桥是谁修的？",
        ],
        look_up,
        needs=["docs_search", "files_read", "memory_search"],
    ),
]
