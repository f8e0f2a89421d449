"""Has LibreOffice, where it is installed, turn Office files into PDF."""

import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from longrein.core.errors import ToolError
from longrein.core.words import say
from longrein.formats.package import OfficePackage
from longrein.machine.own_code import find_program

ENDINGS = (".docx", ".docm", ".dotx", ".pptx", ".pptm", ".ppsx", ".xlsx", ".xlsm")
_USUAL_PLACES = ("/Applications/LibreOffice.app/Contents/MacOS", r"C:\Program Files\LibreOffice\program")
_FILTERS = {"d": "MS Word 2007 XML", "p": "Impress MS PowerPoint 2007 XML", "x": "Calc MS Excel 2007 XML"}
_AT_ONCE = 200  # files, since a command's length has a limit
_SAFE = {"BlockUntrustedRefererLinks": "true", "DisableMacrosExecution": "true"}
_PROFILE = '<oor:items xmlns:oor="http://openoffice.org/2001/registry">{}</oor:items>'.format(
    "".join(
        f'<item oor:path="/org.openoffice.Office.Common/Security/Scripting"><prop oor:name="{name}">'
        f"<value>{state}</value></prop></item>"
        for name, state in _SAFE.items()
    )
)


def program() -> str | None:
    return find_program("soffice", *_USUAL_PLACES)


def as_pdfs(contents: Sequence[bytes], ending: str) -> list[bytes]:
    """The files, which all have one of `ENDINGS`, as PDF. Nothing that they link to is opened."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "user").mkdir()
        (folder / "user/registrymodifications.xcu").write_text(_PROFILE)
        files = [folder / f"{number}{ending}" for number in range(len(contents))]
        for file, content in zip(files, contents, strict=True):
            file.write_bytes(_without_links(content))
        command = [str(program()), f"-env:UserInstallation={folder.as_uri()}", "--headless", "--norestore"]
        command += [f"--infilter={_FILTERS[ending[1]]}", "--convert-to", "pdf", "--outdir", name]
        for start in range(0, len(files), _AT_ONCE):
            subprocess.run([*command, *files[start : start + _AT_ONCE]], capture_output=True, check=False, cwd=folder)
        if not all(file.with_suffix(".pdf").exists() for file in files):
            raise ToolError(say("libreoffice-failed", ending))
        return [file.with_suffix(".pdf").read_bytes() for file in files]


def _without_links(content: bytes) -> bytes:
    package = OfficePackage(content, "it is damaged, locked with a password, or no Office file")
    for part in [part for part in package.names if part.endswith(".rels")]:
        for link in package.root(part):
            if link.get("TargetMode") == "External" and not link.get("Type", "").endswith("/hyperlink"):
                link.set("Target", "about:blank")
                package.amended(part)
    return package.saved()
