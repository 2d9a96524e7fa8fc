"""The recordings of `pmukit record` and `perf record`.

Their extension module is imported only when it is needed, so that counting works without elfutils.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Iterator, NamedTuple

from ._common import Names, Path, Paths, Record, joined, listed


class Sample(NamedTuple):
    """A field that wasn't recorded is None."""

    event: str
    period: int  #: The events that it stands for.
    time: int | None  #: In nanoseconds.
    pid: int | None
    tid: int | None
    cpu: int | None
    comm: str
    symbol: str  #: In brackets if it has no name: "[unknown]".
    dso: str
    srcline: str | None  #: "path:line", if lines were asked for.
    ip: int | None
    data_address: int | None
    weight: int | None
    stack: tuple[str, ...]  #: Its own function, and then the callers.


class Samples(Iterator[Sample]):
    """A recording's samples in order of time, read as they are asked for."""

    def __init__(self, path: Path = "perf.data", *, stacks: bool = True, inlines: bool = True, lines: bool = False,
                 demangle: bool = True, symfs: Path | None = None, kallsyms: Path | None = None) -> None:
        from ._lib import profiles
        self._reader = profiles.SampleReader()
        self._reader._open({"path": path, "stacks": stacks, "inlines": inlines, "lines": lines, "demangle": demangle,
                            "symfs": symfs, "kallsyms": kallsyms})

    def __next__(self) -> Sample:
        sample = self._reader.next()
        if sample is None:
            raise StopIteration
        return sample

    @property
    def notes(self) -> tuple[str, ...]:
        """What is known so far to be missing: lost samples, a file cut short, binaries that have changed."""
        return self._reader.notes()

    def records(self) -> list[Record]:
        """One for each sample that is left."""
        return [sample._asdict() for sample in self]


@dataclass(frozen=True)
class Profile:
    """The rows of `pmukit report`, heaviest first, with the fields of its JSON."""

    rows: tuple[Record, ...]
    notes: tuple[str, ...]

    def __iter__(self) -> Iterator[Record]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def records(self) -> list[Record]:
        return [dict(row) for row in self.rows]


def read_profile(paths: Paths = "perf.data", sort: Names = "symbol", *, event: str | None = None,
                 children: bool = False, inlines: bool = True, demangle: bool = True, symfs: Path | None = None,
                 kallsyms: Path | None = None) -> Profile:
    """Adds up one or more recordings by the keys of `sort`. The arguments are the flags of `pmukit report`."""
    from ._lib import profiles
    return profiles.read_profile({
        "paths": listed(paths), "sort": joined([sort]), "event": event, "children": children, "inlines": inlines,
        "demangle": demangle, "symfs": symfs, "kallsyms": kallsyms})
