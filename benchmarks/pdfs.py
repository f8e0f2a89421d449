"""How long PDF files take to read, beside another checkout's reader, and how that grows with their pages."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pypdfium2

READ = """
import sys, time
from pathlib import Path
from longrein.formats.pdf import reading
reading.has_extra = lambda extra: False
began = time.process_time()
for name in sys.argv[1:]:
    reading.read(Path(name))
print(time.process_time() - began)
"""
OWN_SOURCE = Path(__file__).parents[1] / "src"


def seconds(*jobs: tuple[Path, list[Path]]) -> list[float]:
    """The processor's time for each source to read its files, with no recognition. The least of three."""

    def once(source: Path, files: list[Path]) -> float:
        command, environment = [sys.executable, "-c", READ, *map(str, files)], os.environ | {"PYTHONPATH": str(source)}
        return float(subprocess.run(command, env=environment, capture_output=True, check=True).stdout)

    return list(map(min, zip(*([once(*job) for job in jobs] for _ in range(3)), strict=True)))


def joined(files: list[Path], times: int, target: Path) -> int:
    """Writes the first page of each file, so many times over. Gives the number of pages."""
    whole, parts = pypdfium2.PdfDocument.new(), [pypdfium2.PdfDocument(file) for file in files]
    for part in parts * times:
        whole.import_pages(part, [0])
    whole.save(target)
    return len(whole)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="with PDF files that need no password")
    parser.add_argument("--against", type=Path, help="the src folder of another checkout")
    args = parser.parse_args()
    files = sorted(args.folder.glob("*.pdf"))[:100]
    own, *other = seconds(*((source, files) for source in (OWN_SOURCE, args.against) if source))
    pages = sum(len(pypdfium2.PdfDocument(file)) for file in files)
    ratio = f", {own / other[0]:.2f} times the other's" if other else ""
    print(f"{len(files)} files of {pages} pages: {own:.1f} s{ratio}")
    with tempfile.TemporaryDirectory() as folder:
        short, long = Path(folder, "short.pdf"), Path(folder, "long.pdf")
        counts = joined(files[::5], 1, short), joined(files[::5], 10, long)
        few, many = seconds((OWN_SOURCE, [short]), (OWN_SOURCE, [long]))
        print(f"{counts[1]} pages take {many / few:.1f} times as long as {counts[0]}")


if __name__ == "__main__":
    main()
