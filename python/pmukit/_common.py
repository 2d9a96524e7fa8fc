"""Errors, and the forms that arguments and records take."""

from __future__ import annotations

import os
from typing import Any, Dict, Iterable, Union

Record = Dict[str, Any]
Names = Union[str, Iterable[str]]
Path = Union[str, "os.PathLike[str]"]
Paths = Union[Path, Iterable[Path]]


class Error(Exception):
    """A failure of the library. Its text has the place, the cause and the remedy."""

    __module__ = "pmukit"

    #: "usage", "bad_input", "unknown_event", "other_cpu", "ambiguous", "no_pmu", "permission", "unsupported",
    #: "conflict", "limit" or "system".
    kind: str
    cause: str
    remedy: str
    place: str


def listed(given: Paths) -> list[Path]:
    """One name or path stands for a list of it, and not for its letters."""
    return [given] if isinstance(given, (str, bytes, os.PathLike)) else list(given)


def joined(lists: Iterable[Names]) -> str:
    return ",".join(names if isinstance(names, str) else ",".join(names) for names in lists)


def platform(cpu: str | None, sysroot: Path | None, catalogs: Paths, dialect: str) -> dict[str, object]:
    return {"cpu": cpu, "sysroot": sysroot, "catalogs": listed(catalogs), "dialect": dialect}
