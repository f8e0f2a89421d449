"""Office's equations as linear text."""

import re

from longrein.formats.package import Element, W, find, name_of, value

TOKEN = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]+|.|\([^()]*\)")


def grouped(text: str) -> str:
    """Text in brackets, unless it is one number, word or sign."""
    return text if not text or TOKEN.fullmatch(text) else f"({text})"


def linear(element: Element) -> str:
    if element is None or name_of(element).endswith(("Pr", "Fallback")):
        return ""

    def part(name: str) -> str:
        return linear(find(element, name))

    def parts(name: str) -> list[str]:
        return [linear(each) for each in element.iterchildren("{*}" + name)]

    def script(sign: str, name: str) -> str:
        text = part(name)
        return sign + grouped(text) if text else ""

    match name_of(element):
        case "t" | "delText":
            return " ".join((element.text or "").splitlines())
        case "f" if value(element, "fPr/type") == "noBar":
            return f"{part('num')} choose {part('den')}"
        case "f":
            fraction = f"{grouped(part('num'))}/{grouped(part('den'))}"
            before = element.getprevious()
            # A mixed number: 2 and 1/2 is not 21/2.
            is_mixed = before is not None and "".join(before.itertext())[-1:].isalnum()
            return f" {fraction}" if is_mixed else fraction
        case "sSup" | "sSub" | "sSubSup":
            return grouped(part("e")) + script("_", "sub") + script("^", "sup")
        case "sPre":
            return f"{script('_', 'sub')}{script('^', 'sup')} {part('e')}"
        case "rad":
            return f"({part('e')})^(1/{grouped(part('deg'))})" if part("deg") else f"√({part('e')})"
        case "nary":
            return f"{value(element, 'naryPr/chr', '∫')}{script('_', 'sub')}{script('^', 'sup')} {grouped(part('e'))}"
        case "d":
            inside = value(element, "dPr/sepChr", "|").join(parts("e"))
            return value(element, "dPr/begChr", "(") + inside + value(element, "dPr/endChr", ")")
        case "func":
            return f"{part('fName')} {grouped(part('e'))}"
        case "limLow":
            return part("e") + script("_", "lim")
        case "limUpp":
            return part("e") + script("^", "lim")
        case "acc":
            return grouped(part("e")) + value(element, "accPr/chr", "\u0302")
        case "bar":
            return grouped(part("e")) + "\u0305"
        case "m":
            return f"[{'; '.join(parts('mr'))}]"
        case "mr":
            return ", ".join(parts("e"))
        case "eqArr":
            return "; ".join(parts("e"))
        case "oMathPara":
            return "; ".join(parts("oMath"))
    text = ""
    ends_open = False
    for child in element:
        following = linear(child)
        if ends_open and following[:1].isalnum():
            text += " "  # x^2 and then 3 is not x^23
        if following:
            ends_open = name_of(child) in ("f", "sSup", "sSub", "sSubSup")
        text += following
    if element.tag in (W + "del", W + "ins") and text:
        return f"[deleted: {text}]" if element.tag == W + "del" else f"[inserted: {text}]"
    return text
