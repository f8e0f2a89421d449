import pytest

from longrein.core.errors import ToolError
from longrein.formats import html


def texts(page):
    return [block.text for block in html.blocks_of(page)]


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("", []),
        ("<nav>Menu</nav><p>a<b>b</b><!-- c -->d<script>e</script><footer>End", ["Menu", "abd", "End"]),
        ("<html><body>in</body></html><p>after", ["in", "after"]),
        ("<div><font>" * 3000 + "deep", ["deep"]),
        ("10<sup>5</sup> H<sub>2</sub>O x<sup>n<i>+1</i></sup> <s>80 </s>60", ["10^5 H_2O x^(n+1) ~~80~~ 60"]),
        ("<del><p>one<p>two</p></del>", ["~~one~~", "~~two~~"]),
        ("<style>.c1{text-decoration:line-through}</style><span class=c1>80</span>60", ["~~80~~60"]),
        (
            "<style>p .a{display:none} @media print{.b{display:none}}</style><p><i class=a>1</i><i class=b>2",
            ["[hidden: 1]2"],
        ),
        ("<span style='display: none'>80</span>60", ["[hidden: 80]60"]),
        ("<ol start=3><li><p>a<ul><li>b</ul><li value=9>c<li>d</ol>", ["3. a", "  - b", "9. c", "10. d"]),
        ("<ol><li><b>a<li>b</ol>", ["1. a", "2. b"]),
        ("<table><tr><td><div>a<td>b<tr><td>c<td>d</table>", ["| a | b |", "| c | d |"]),
        ("<ol reversed type=I><li>a<li>b</ol>", ["II. a", "I. b"]),
        ("<input type=checkbox checked>Yes<input type=radio>No<input value=7>", ["☑ Yes ☐ No 7"]),
        ("<select><option>a<option selected>b</select><input type=password value=x>", ["b"]),
        ("<pre>a\nb</pre>合同\n期限", ["a", "b", "合同期限"]),
        ("<table><tr><td><h1>Title</h1><td>Text<tr><td>a<td>b</table>", ["Title", "Text", "| a | b |"]),
        ("<table><tr><td><table><tr><td>a<td>b<tr><td><td>1</table></table>", ["| a | b |", "|  | 1 |"]),
        ("<table role=presentation><tr><td>Total<td>5<tr><td>Tax<td>1</table>", ["Total 5", "Tax 1"]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_page(page, expected):
    assert texts(page) == expected


def test_a_merged_label_is_repeated_and_an_amount_is_not():
    page = "<table><tr><th colspan=2>Item<th>Sum<tr><td rowspan=2>East<td>a<td rowspan=2>¥1,200<tr><td>b</table>"
    assert texts(page) == ["| Item |  | Sum |", "| East | a | ¥1,200 |", "| East | b |  |"]


def test_a_gbk_page_with_a_frame(tmp_path):
    path = tmp_path / "page.html"
    path.write_bytes(
        "<meta charset=gb2312><title>通知</title><h2>朱镕基</h2><iframe src=a.html></iframe>".encode("gbk")
    )
    document = html.read(path)
    assert document.title == "通知"
    assert document.blocks[0].text == "朱镕基"
    assert document.blocks[0].level == 2
    assert "a.html" in document.gaps[0]


def test_a_page_of_scripts_is_a_gap():
    assert "scripts" in html.document_of("<script>draw()</script>").gaps[0]


def test_a_binary_file_is_refused(tmp_path):
    path = tmp_path / "page.html"
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4)
    with pytest.raises(ToolError, match="not text"):
        html.read(path)
