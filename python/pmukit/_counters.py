"""Counting inside this program."""

from __future__ import annotations

import functools
import inspect
from typing import Any, Callable, ContextManager, Literal, TypeVar, cast, overload

from ._common import Names, Path, Paths, joined, listed, platform
from ._lib import counting

Function = TypeVar("Function", bound=Callable[..., Any])


def _each_call_in(context: ContextManager[object], function: Function) -> Function:
    if not callable(function):
        raise TypeError(f"{function!r} is not a function")
    if any(suspends(function) for suspends in
           (inspect.isgeneratorfunction, inspect.iscoroutinefunction, inspect.isasyncgenfunction)):
        raise TypeError(f"a call of {function!r} returns before its body runs, so nothing would be counted; "
                        "put a `with` block around the code that drives it")

    @functools.wraps(function)
    def counted(*arguments: Any, **keywords: Any) -> Any:
        with context:
            return function(*arguments, **keywords)

    return cast(Function, counted)


def _encoded(name: str) -> bytes:
    if not isinstance(name, str):
        raise TypeError(f"a region's name is a str, not {type(name).__name__}")
    return name.encode(errors="backslashreplace")


class Counters(counting.Counters):
    """A stopwatch of events and metrics. A `with` block is a span, and so is each call of a function that it decorates.

    `names` are events, {groups} and metrics, apart or with commas. An unknown name is an Error. One that this machine
    can't count is not: its measurement has no value, and a reason.
    """

    def __init__(self, *names: Names, metrics: Paths = (), scope: Literal["thread", "process", "system"] = "thread",
                 user_reads: bool = True, cpu: str | None = None, sysroot: Path | None = None, catalogs: Paths = (),
                 dialect: str = "auto") -> None:
        self._open({"names": joined(names), "metrics": listed(metrics), "scope": scope, "user_reads": user_reads,
                    **platform(cpu, sysroot, catalogs, dialect)})

    def __call__(self, function: Function) -> Function:
        return _each_call_in(self, function)


class Span:
    """A region or a phase: a context manager, and a decorator. Any thread may use it, any number of times."""

    __slots__ = ("_begin", "_end", "_arguments")

    def __init__(self, begin: Callable[..., object], end: Callable[..., object], *arguments: object) -> None:
        self._begin = begin
        self._end = end
        self._arguments = arguments

    def __enter__(self) -> None:
        self._begin(*self._arguments)

    def __exit__(self, *exception: object) -> None:
        self._end(*self._arguments)

    def __call__(self, function: Function) -> Function:
        return _each_call_in(self, function)


def _region(begin: Callable[[bytes], object], end: Callable[[bytes], object], name: str | Function) -> Span | Function:
    if isinstance(name, str):
        return Span(begin, end, _encoded(name))
    return Span(begin, end, _encoded(getattr(name, "__qualname__", repr(name))))(name)


class Regions(counting.Regions):
    """Named, nested regions, counted on each thread that enters them. It takes what Counters does, but for `scope`."""

    def __init__(self, *names: Names, metrics: Paths = (), user_reads: bool = True, cpu: str | None = None,
                 sysroot: Path | None = None, catalogs: Paths = (), dialect: str = "auto") -> None:
        self._open({"names": joined(names), "metrics": listed(metrics), "scope": "thread", "user_reads": user_reads,
                    **platform(cpu, sysroot, catalogs, dialect)})

    @overload
    def region(self, name: str) -> Span: ...

    @overload
    def region(self, name: Function) -> Function: ...

    def region(self, name: str | Function) -> Span | Function:
        """A region of that name. As a bare decorator, it takes the function's name."""
        return _region(self._enter, self._leave, name)

    def enter(self, name: str) -> None:
        self._enter(_encoded(name))

    def leave(self, name: str | None = None) -> bool:
        """Leaves this thread's innermost region, or its innermost of that name. False if there is none."""
        return self._leave(None if name is None else _encoded(name))


@overload
def region(name: str) -> Span: ...


@overload
def region(name: Function) -> Function: ...


def region(name: str | Function) -> Span | Function:
    """Marks a region for `pmukit stat`, which chooses the events and shows the counts. Without it, nothing happens."""
    return _region(counting.region_begin, counting.region_end, name)


def region_begin(name: str) -> None:
    counting.region_begin(_encoded(name))


def region_end(name: str | None = None) -> None:
    """Ends this thread's innermost marked region, or its innermost of that name."""
    counting.region_end(None if name is None else _encoded(name))


@overload
def phase() -> Span: ...


@overload
def phase(function: Function) -> Function: ...


def phase(function: Function | None = None) -> Span | Function:
    """Marks what `pmukit stat -D -1` counts and `pmukit record -D -1` samples. Without them, nothing happens."""
    span = Span(counting.phase_begin, counting.phase_end)
    return span if function is None else span(function)
