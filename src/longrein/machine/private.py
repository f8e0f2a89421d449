"""Which files are private: those that a pattern names, their copies, and those that were made from one."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple, Protocol

from longrein.machine.contents import digest_of_file
from longrein.machine.encoding import os_text
from longrein.machine.private_patterns import PrivatePattern, patterns_in
from longrein.machine.system import system

_SHORTEST_COPY = 16  # bytes; two shorter files of a workspace may well be alike by chance


class Derivation(NamedTuple):
    """A file that was written with private data in view. Its path and its origin's start from the workspace."""

    workspace: str
    inode: int  # of the workspace's folder, by which that is known after a rename
    path: str
    origin: str


class Content(NamedTuple):
    """What such a file held, by which it is known under any name."""

    size: int
    digest: str
    workspace: str
    origin: str


class Derivations(Protocol):
    def named(self, names: Collection[str]) -> Sequence[Derivation]:
        """Those whose path ends in one of these names."""

    def of_size(self, size: int) -> Sequence[Content]: ...


class DerivationRecord(Derivations, Protocol):
    def is_empty(self) -> bool: ...

    def everything(self) -> tuple[list[Derivation], list[Content]]: ...

    def add(self, derivations: Iterable[Derivation], run_id: str) -> None: ...

    def add_contents(self, contents: Iterable[Content]) -> None: ...

    def remove(self, workspace: str, paths: Iterable[str], run_ids: Collection[str]) -> None: ...


class LoadedDerivations:
    """The record as it stands now, for asking about every file of a workspace."""

    def __init__(self, record: DerivationRecord | None) -> None:
        self.rows = derivations, contents = record.everything() if record else ([], [])
        self._named, self._sized = defaultdict[str, list[Derivation]](list), defaultdict[int, list[Content]](list)
        for derivation in derivations:
            self._named[derivation.path.rpartition("/")[2]].append(derivation)
        for content in contents:
            self._sized[content.size].append(content)

    def named(self, names: Collection[str]) -> list[Derivation]:
        return [each for name in names for each in self._named.get(name, ())]

    def of_size(self, size: int) -> list[Content]:
        return self._sized.get(size, [])


class _Looks:
    """What has been looked up on disk since a run last began."""

    def __init__(self) -> None:
        self.patterns: dict[str, list[PrivatePattern]] = {}  # by folder
        self.within: list[PrivatePattern] | None = None
        self.by_size: dict[int, list[str]] | None = None  # the files that a pattern names
        self.digests: dict[tuple[str, int, int], str] = {}


class Privacy:
    def __init__(
        self,
        root: Path,
        patterns: Sequence[str],
        record: DerivationRecord | None,
        walk: Callable[[], Iterator[os.DirEntry[str]]],
    ) -> None:
        self._root, self.record, self._walk = root, record, walk
        self.patterns = [PrivatePattern(written, root) for written in dict.fromkeys(patterns)]
        self._looks = _Looks()

    def look_again(self) -> None:
        self._looks = _Looks()

    def patterns_within(self) -> list[PrivatePattern]:
        """Every pattern that holds for some part of the workspace."""
        looks = self._looks
        if looks.within is None:
            folders = [os.path.dirname(entry.path) for entry in self._walk() if entry.name == ".env"]
            looks.within = [*self._patterns_over(str(self._root)), *(p for each in folders for p in patterns_in(each))]
        return looks.within

    def is_named(self, path: str) -> bool:
        return any(pattern.matches(path) for pattern in self._patterns_over(os.path.dirname(path)))

    def is_private(self, path: str, derivations: Derivations | None = None) -> bool:
        """Whether the path is private. A link is if its own name is, or its target's."""
        return any(map(self.is_named, self._sources_of(path, derivations)))

    def origins_of(self, path: Path) -> list[str]:
        """The files, private by a pattern, for which an attachment is private."""
        sources = self._sources_of(str(path), shortest_copy=_SHORTEST_COPY if self._root in path.parents else 1)
        return sorted({self._name_of(each) for each in sources if self.is_named(each)})

    def mark(self, paths: Iterable[Path], sources: Collection[str], run_id: str) -> None:
        """Notes that these may hold data of the sources, and so are private whenever one of those is."""
        if self.record and sources:
            inode, origins = _inode_of(self._root), self._all_sources(sources)
            rows = [Derivation(str(self._root), inode, self._name_of(str(p)), each) for p in paths for each in origins]
            self.record.add(rows, run_id)

    def mark_contents(self, contents: Collection[tuple[int, str]], sources: Collection[str]) -> None:
        """`mark`, for whichever files have these sizes and digests."""
        if self.record and contents:
            origins = self._all_sources(sources)
            self.record.add_contents(Content(*each, str(self._root), origin) for each in contents for origin in origins)

    def unmark(self, paths: Iterable[Path], run_ids: Collection[str]) -> None:
        if self.record:
            self.record.remove(str(self._root), [self._name_of(str(path)) for path in paths], run_ids)

    def _all_sources(self, sources: Collection[str]) -> set[str]:
        return {self._name_of(each) for name in sources for each in self._sources_of(os.path.join(self._root, name))}

    def _name_of(self, path: str) -> str:
        return os_text(path.removeprefix(os.path.join(self._root, ""))).replace(os.sep, "/")

    def _patterns_over(self, folder: str) -> list[PrivatePattern]:
        known = self._looks.patterns
        if folder not in known:
            above = os.path.dirname(folder)
            known[folder] = [*(self.patterns if above == folder else self._patterns_over(above)), *patterns_in(folder)]
        return known[folder]

    def _sources_of(
        self, path: str, derivations: Derivations | None = None, shortest_copy: int = _SHORTEST_COPY
    ) -> Iterator[str]:
        """Each file that this one is, is a copy of, or was made from."""
        names = dict.fromkeys([path, system.real_path(path)])
        yield from names
        if derivations is None and self.record and not self.record.is_empty():
            derivations = self.record
        if derivations:
            for name in names:
                yield from self._made_from(Path(name), derivations)
        may_be_a_copy = derivations or self._patterns_over(os.path.dirname(path))
        if may_be_a_copy and (size := _size_of(path)) >= shortest_copy:
            yield from self._copied_from(path, size, derivations)

    def _made_from(self, path: Path, derivations: Derivations) -> Iterator[str]:
        parts = [os_text(part) for part in path.parts]
        for made in derivations.named(parts):
            steps = made.path.split("/")
            for depth in range(1, len(parts)):
                if parts[depth : depth + len(steps)] == steps and _is_workspace(top := Path(*path.parts[:depth]), made):
                    yield from (os.path.join(folder, made.origin) for folder in (top, self._root))

    def _copied_from(self, path: str, size: int, derivations: Derivations | None) -> Iterator[str]:
        for other in self._named_by_size().get(size, ()):
            if self._digest_of(other) == self._digest_of(path):
                yield other
        for content in derivations.of_size(size) if derivations else ():
            if content.digest == self._digest_of(path):
                yield from (os.path.join(folder, content.origin) for folder in (content.workspace, self._root))

    def _named_by_size(self) -> dict[int, list[str]]:
        looks = self._looks
        if looks.by_size is None:
            by_size = defaultdict[int, list[str]](list)
            for entry in self._walk():
                if self.is_named(entry.path):
                    by_size[_size_of(entry.path)].append(entry.path)
            looks.by_size = by_size
        return looks.by_size

    def _digest_of(self, path: str) -> str:
        """The file's digest. That of one which cannot be read is like no other."""
        with suppress(OSError), open(path, "rb") as file:
            found, known = os.fstat(file.fileno()), self._looks.digests
            if (version := (path, found.st_size, system.changed_ns(found))) not in known:
                known[version] = digest_of_file(file)
            return known[version]
        return path


def _is_workspace(folder: Path, made: Derivation) -> bool:
    """Whether it is the one that the file was made in, renamed or moved to another disk as it may have been."""
    if str(folder) == made.workspace or (made.inode and made.inode == _inode_of(folder)):
        return True
    may_have_moved = not (made.inode and os.path.isdir(made.workspace))
    return may_have_moved and not os.path.isabs(made.origin) and os.path.lexists(folder / made.origin)


def _inode_of(folder: Path) -> int:
    with suppress(OSError):
        return folder.stat().st_ino % 2**63
    return 0


def _size_of(path: str) -> int:
    with suppress(OSError):
        return os.path.getsize(path) if os.path.isfile(path) else 0
    return 0


def with_folders(name: str) -> list[str]:
    """A path, and each folder above it."""
    return list(accumulate(name.split("/"), lambda folder, part: f"{folder}/{part}"))
