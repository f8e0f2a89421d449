"""What a Word file lets people change."""

from collections.abc import Sequence

from longrein.core.errors import ToolError
from longrein.formats.package import Element, W, find, value
from longrein.formats.word.layout import Layout
from longrein.formats.word.package import OFF, Package, is_on

_CURE = "Turn off Restrict Editing in Word first."


def check_is_unsigned(package: Package) -> None:
    if package.is_signed:
        raise ToolError("The document is digitally signed, and an edit would void that. Edit an unsigned copy.")


def demands_tracking(package: Package) -> bool:
    settings = package.root(package.linked(package.main, "settings"))
    return is_on(settings, "trackRevisions") or _restriction(package) == "trackedChanges"


def check_may_change(layout: Layout, touched: Sequence[Element], has_comment: bool) -> None:
    restriction = _restriction(layout.package)
    if restriction == "readOnly" or (restriction == "comments" and touched) or (restriction == "forms" and has_comment):
        raise ToolError(f"The document is protected against editing. {_CURE}")
    pieces = (piece for line in layout.lines for piece in line.pieces) if restriction == "forms" else ()
    blanks = {piece.node for piece in pieces if any(field.name == "FORMTEXT" for field in piece.fields)}
    for element in touched:
        controls = list(element.iterancestors(W + "sdt"))
        if any(value(each, "sdtPr/lock").lower().endswith("contentlocked") for each in controls):
            raise ToolError("That text is in a content control that is locked. Unlock it in Word first.")
        is_a_blank = controls or element in blanks or element.tag == W + "checkBox"
        if restriction == "forms" and not is_a_blank and not _is_in_open_section(element):
            raise ToolError(f"The document is a protected form, in which only the fields can be filled. {_CURE}")


def _restriction(package: Package) -> str:
    enforced = (
        each
        for each in package.children("settings", "documentProtection")
        if each.get(W + "enforcement", "0") not in OFF
    )
    return next((each.get(W + "edit", "") for each in enforced), "")


def _is_in_open_section(element: Element) -> bool:
    paragraph = next(element.iterancestors(W + "p"), element)
    sections = [find(paragraph, "pPr/sectPr"), *paragraph.xpath("following::*[local-name()='sectPr'][1]")]
    return next((value(each, "formProt") in OFF for each in sections if each is not None), False)
