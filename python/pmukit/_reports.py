"""What Counters and Regions report."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Iterator, Literal

from ._common import Record

Status = Literal["exact", "estimated", "simulated", "not_counted", "unsupported"]


@dataclass(frozen=True)
class Spread:
    """How a value differs among threads."""

    min: float
    mean: float
    max: float
    imbalance: float  #: max / mean - 1


@dataclass(frozen=True)
class Measurement:
    """An event's or a metric's result."""

    name: str
    value: float | None  #: In `unit`. None if it could not be counted.
    count: int | None  #: An event's, in full and before any change of unit.
    unit: str
    status: Status
    coverage: float  #: The share of the time that was counted, 0 to 1.
    reason: str  #: Why it is an estimate, or has no value.
    is_metric: bool
    spread: Spread | None  #: Of a region that several threads entered.

    def record(self) -> Record:
        """Its fields, with those of its spread in the spread's place."""
        fields = dict(vars(self))
        spread = fields.pop("spread")
        return {**fields, **vars(spread)} if spread else fields

    def is_named(self, name: str) -> bool:
        return self.name.lower() == name.lower()


@dataclass(frozen=True)
class Report:
    """The events in the order written, and then the metrics. Subscript it by name, in any letter case."""

    measurements: tuple[Measurement, ...]
    notes: tuple[str, ...]  #: What else a reader must know, such as "user mode only".
    text: str = field(repr=False)  #: A table for people.

    def __getitem__(self, name: str) -> Measurement:
        for each in self.measurements:
            if each.is_named(name):
                return each
        raise KeyError(f"{name} was not asked for; there are: {', '.join(each.name for each in self)}")

    def __contains__(self, name: str) -> bool:
        return any(each.is_named(name) for each in self.measurements)

    def __iter__(self) -> Iterator[Measurement]:
        return iter(self.measurements)

    def __len__(self) -> int:
        return len(self.measurements)

    def __str__(self) -> str:
        return self.text.rstrip("\n")

    def records(self) -> list[Record]:
        """One for each measurement, as pandas.DataFrame takes them."""
        return [each.record() for each in self.measurements]


@dataclass(frozen=True)
class ThreadReport:
    """One region, over one thread's finished calls."""

    thread: int  #: As threading.get_native_id gives it.
    comm: str
    calls: int
    seconds: float
    report: Report

    def __getitem__(self, name: str) -> Measurement:
        return self.report[name]


@dataclass(frozen=True)
class RegionReport:
    """One region, over its finished calls on every thread. It includes the regions inside it."""

    name: str
    path: str  #: "parse/tokens"
    depth: int  #: 0 for an outermost region.
    calls: int
    threads: int
    seconds: float  #: Added over threads.
    spread_of_seconds: Spread | None
    report: Report
    per_thread: tuple[ThreadReport, ...]

    def __getitem__(self, name: str) -> Measurement:
        return self.report[name]


@dataclass(frozen=True)
class RegionsReport:
    """Each region comes before those inside it. Subscript it by path."""

    regions: tuple[RegionReport, ...]
    notes: tuple[str, ...]
    text: str = field(repr=False)

    def __getitem__(self, path: str) -> RegionReport:
        for each in self.regions:
            if each.path == path:
                return each
        raise KeyError(f"no region {path} was entered")

    def __contains__(self, path: str) -> bool:
        return any(each.path == path for each in self.regions)

    def __iter__(self) -> Iterator[RegionReport]:
        return iter(self.regions)

    def __len__(self) -> int:
        return len(self.regions)

    def __str__(self) -> str:
        return self.text.rstrip("\n")

    def records(self, per_thread: bool = False) -> list[Record]:
        """One for each measurement of each region; or of each region on each thread."""
        if per_thread:
            return [
                {"region": region.path, "thread": own.thread, "comm": own.comm, "calls": own.calls,
                 "seconds": own.seconds, **record}
                for region in self.regions for own in region.per_thread for record in own.report.records()
            ]
        return [
            {"region": region.path, "calls": region.calls, "threads": region.threads, "seconds": region.seconds,
             **record}
            for region in self.regions for record in region.report.records()
        ]
