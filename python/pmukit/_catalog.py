"""The catalog, the encoder and the planner, for any CPU."""

from __future__ import annotations

from dataclasses import dataclass

from ._common import Names, Path, Paths, joined, platform
from ._lib import counting


@dataclass(frozen=True)
class CatalogEntry:
    name: str
    pmu: str
    description: str


@dataclass(frozen=True)
class EncodedEvent:
    """An event on one PMU, in the terms of perf_event_attr."""

    name: str
    pmu: str
    type: int | None  #: None if the PMU isn't present.
    config: int
    config1: int
    config2: int
    config3: int
    bp_type: int
    precise_ip: int
    exclude_user: bool
    exclude_kernel: bool
    exclude_hv: bool
    exclude_idle: bool
    exclude_host: bool
    exclude_guest: bool
    pinned: bool
    exclusive: bool
    cpus: tuple[int, ...]  #: Where an uncore's or a core type's event must be opened. Empty: anywhere.
    scale: float  #: A count times this is in `unit`.
    unit: str


@dataclass(frozen=True)
class PlannedEvent:
    spec: str
    counter: str  #: "gp2", "fixed1", "PMC5"; empty if it takes none.
    encoded: EncodedEvent


@dataclass(frozen=True)
class PlannedGroup:
    """Events to open under one leader, the first of them."""

    pmu: str
    events: tuple[PlannedEvent, ...]
    reason: str  #: Why these are not in an earlier group of that PMU.


class Cpu:
    """This machine's CPU; or another, by its model, alias or CPU id. Nothing here opens a counter."""

    def __init__(self, cpu: str | None = None, *, sysroot: Path | None = None, catalogs: Paths = (),
                 dialect: str = "auto") -> None:
        self._cpu = counting.Cpu()
        self._cpu._open(platform(cpu, sysroot, catalogs, dialect))

    def model(self) -> str:
        """The catalog's name for it; empty for a CPU that the catalog doesn't know."""
        return self._cpu.model()

    def models(self) -> list[str]:
        """Every model of the catalog."""
        return list(self._cpu.models())

    def events(self, pattern: str = "") -> list[CatalogEntry]:
        """As `pmukit list`: words that must all be in the name or description, or a glob for the name."""
        return list(self._cpu.events(pattern))

    def metrics(self, pattern: str = "") -> list[CatalogEntry]:
        return list(self._cpu.metrics(pattern))

    def encode(self, *specs: Names) -> list[EncodedEvent]:
        """One result for each event, and for each uncore box or core type that counts it."""
        return list(self._cpu.encode(joined(specs)))

    def plan(self, *names: Names) -> list[PlannedGroup]:
        """The groups that Counters would ask for."""
        return list(self._cpu.plan(joined(names)))
