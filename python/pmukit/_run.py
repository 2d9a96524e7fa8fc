"""Counting a command, other processes, cgroups or CPUs, as `pmukit stat` does."""

from __future__ import annotations

import shlex
from dataclasses import MISSING, dataclass, fields
from typing import Callable, Iterable, Iterator, Literal

from ._common import Names, Path, Paths, Record, listed, platform
from ._lib import counting
from ._reports import Measurement


@dataclass(frozen=True)
class Value(Measurement):
    """A measurement in one place. The fields that don't apply to it are None."""

    partial: bool  #: Some of the work is missing from it, and no scaling makes up for that.
    user_only: bool  #: Kernel mode was left out, for lack of permission.
    system_wide: bool  #: It counts everyone's work, though tasks or cgroups were asked for.
    error: float | None = None  #: How far scaling may have moved the value.
    stddev: float | None = None
    runs: tuple[float | None, ...] | None = None  #: Of a mean: the value in each run.
    level: int | None = None  #: In the top-down tree, from 1.
    bottleneck: bool | None = None
    time: float | None = None  #: Of an interval's end, in seconds from the start.
    pmu: str | None = None
    node: int | None = None
    socket: int | None = None
    die: int | None = None
    cache: int | None = None
    cluster: int | None = None
    core: int | None = None
    cpu: int | None = None
    cgroup: str | None = None
    rank: int | None = None
    process: int | None = None
    thread: int | None = None
    comm: str | None = None
    region: str | None = None
    calls: int | None = None
    threads: int | None = None
    seconds: float | None = None


@dataclass(frozen=True)
class Values:
    """A value for each event or metric, in each place. With only one place, subscript it by name."""

    values: tuple[Value, ...]

    def find(self, name: str, **place: object) -> Value:
        """The one value of that name whose fields are as given, such as `cpu=3` or `region="solve"`.

        A thread's own value is found only by its `thread`.
        """
        place.setdefault("thread", None)
        found = [each for each in self.values
                 if each.is_named(name) and all(getattr(each, key) == value for key, value in place.items())]
        if len(found) == 1:
            return found[0]
        raise KeyError(f"{name} has {len(found)} values; choose one with find()" if found else
                       f"{name} has no value at {place}; see records()")

    def __getitem__(self, name: str) -> Value:
        return self.find(name)

    def __contains__(self, name: str) -> bool:
        return any(each.is_named(name) for each in self.values)

    def __iter__(self) -> Iterator[Value]:
        return iter(self.values)

    def __len__(self) -> int:
        return len(self.values)

    def records(self) -> list[Record]:
        """One for each value, as pandas.DataFrame takes them, without the fields that apply to none."""
        unused = {field.name for field in fields(Value)
                  if field.default is not MISSING and all(getattr(each, field.name) is None for each in self.values)}
        return [{key: value for key, value in each.record().items() if key not in unused} for each in self.values]


@dataclass(frozen=True)
class Results(Values):
    """The totals of a count."""

    intervals: Values  #: Each has its `time`.
    regions: Values  #: Those that the command marked, and their threads.
    elapsed: float  #: In seconds, as are the next two.
    user: float | None
    system: float | None
    exit_status: int  #: The command's, as a shell gives it.
    notes: tuple[str, ...]  #: What else a reader must know, such as why an event can't be counted.


def run(command: Paths = (), events: Names = (), *, metrics: Paths = (), topdown: int = 0, detail: int = 0,
        levels: Literal["as_written", "user", "kernel"] = "as_written", simulate: bool = False, strict: bool = False,
        inherit: bool = True, regions: bool = True, phases: bool = False,
        pids: Iterable[int] = (), tids: Iterable[int] = (), cpus: Iterable[int] = (), all_cpus: bool = False,
        cgroups: Names = (),
        per: Literal["all", "cpu", "core", "cluster", "cache", "die", "socket", "node", "thread"] = "all",
        repeats: int = 1, exact: bool = False, ignore_failure: bool = False, wait_all: bool = False,
        delay: float = 0, timeout: float | None = None, interval: float | None = None,
        on_interval: Callable[[Values], object] | None = None,
        cpu: str | None = None, sysroot: Path | None = None, catalogs: Paths = (), dialect: str = "auto") -> Results:
    """Counts until the command ends, the timeout passes or the counted tasks end. Other threads run meanwhile.

    A command that is one str is split into words as a shell would, but no shell runs. The other arguments are the flags
    of `pmukit stat`, with times in seconds. `on_interval` takes each interval in place of `Results.intervals`; an
    exception from it ends the count and kills the command.
    """
    intervals: list[Value] = []
    totals = counting.run({
        "command": shlex.split(command) if isinstance(command, str) else listed(command),
        "events": listed(events), "metrics": listed(metrics), "topdown": topdown, "detail": detail, "levels": levels,
        "simulate": simulate, "strict": strict, "inherit": inherit, "regions": regions, "phases": phases,
        "pids": pids, "tids": tids, "cpus": cpus, "all_cpus": all_cpus, "cgroups": listed(cgroups), "per": per,
        "repeats": repeats, "exact": exact, "ignore_failure": ignore_failure, "wait_all": wait_all,
        "delay": delay, "timeout": timeout, "interval": interval, "on_interval": on_interval or intervals.extend,
        **platform(cpu, sysroot, catalogs, dialect)})
    return Results(intervals=Values(tuple(intervals)), **totals)
