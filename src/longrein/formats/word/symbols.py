"""The Unicode characters for those of symbol fonts, where the letter R may be a ticked box."""

UNKNOWN = "\ufffd"


def _from(first: int, characters: str) -> dict[int, str]:
    return dict(enumerate(characters, first))


FONTS = {
    "symbol": _from(0x20, " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_")
    | _from(0x60, "‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼")
    | _from(0xA0, "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊〈®©™∑")
    | _from(0xF1, "〉∫"),
    "wingdings": _from(0x28, "☎✆✉✉")
    | _from(0x46, "☞☝☟✋☺😐☹")
    | _from(0x6C, "●❍■☐☐☐☐⬧⧫◆❖⬥☒")
    | _from(0x80, "⓪①②③④⑤⑥⑦⑧⑨⑩⓿❶❷❸❹❺❻❼❽❾❿")
    | _from(0x9E, "·•▪○○○◉◎○▪☐")
    | _from(0xDF, "←→↑↓")
    | _from(0xE7, "←→↑↓")
    | _from(0xEF, "⇦⇨⇧⇩⬄")
    | _from(0xFB, "✗✓☒☑")
    | {0x20: " ", 0xAB: "★", 0xD8: "➢"},
    "wingdings 2": _from(0x4F, "✗✓☒☑☒☒")
    | _from(0x69, "⓪①②③④⑤⑥⑦⑧⑨⑩⓿❶❷❸❹❺❻❼❽❾❿")
    | _from(0x95, "••●●○○○○◉◉▪▪■■☐☐☐☐")
    | {0x20: " ", 0x2A: "☐", 0x30: "☐", 0x35: "☐", 0xEA: "★"},
    "wingdings 3": {0x20: " "},
    "webdings": {0x20: " ", 0x61: "✓", 0x63: "☐", 0x67: "■", 0x6E: "●", 0x72: "✗"},
}
# Pasted symbols lose their font. These are the ones that people use, whose font is plain from the code.
WITHOUT_FONT = {0x52: "☑", 0xA3: "☐", 0xFE: "☑", 0xFD: "☒", 0xFC: "✓", 0xFB: "✗", 0xA8: "☐", 0x6F: "☐", 0xB7: "•"}


def in_unicode(text: str, font: str) -> str:
    """Text as it looks in a font, character for character."""
    table = FONTS.get(font.lower())
    characters = []
    for character in text:
        code = ord(character)
        if 0xF000 <= code <= 0xF0FF:
            character = (table or WITHOUT_FONT).get(code - 0xF000, UNKNOWN)
        elif table and code <= 0xFF:
            character = table.get(code, UNKNOWN)
        elif character in "\n\r\x85\u2028\u2029":
            character = " "
        characters.append(character)
    return "".join(characters)
