"""Reads `report --format firefox` as version 60 of the Firefox Profiler's processed format describes it."""

import gzip
import json
import tempfile
import unittest
from collections import Counter
from pathlib import Path
from typing import Any

from recording import MS, Recording, demo


def export(made: Recording, *flags: str) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        return json.loads(gzip.decompress(made.report(Path(folder), "--format", "firefox", *flags)))


def folded(profile: Any) -> dict[str, float]:
    """Each thread's stacks with their innermost frame's category, and their weights."""
    shared = profile["shared"]
    stacks, frames = shared["stackTable"], shared["frameTable"]
    weights: Counter[str] = Counter()
    for thread in profile["threads"]:
        for stack, weight in zip(thread["samples"]["stack"], thread["samples"]["weight"], strict=True):
            names = [profile["meta"]["categories"][frames["category"][stacks["frame"][stack]]]["name"]]
            while stack is not None:
                function = frames["func"][stacks["frame"][stack]]
                names.insert(0, shared["stringArray"][shared["funcTable"]["name"][function]])
                stack = stacks["prefix"][stack]
            weights[" ".join([thread["pid"], thread["name"], *names])] += weight
    return dict(weights)


class FirefoxTest(unittest.TestCase):
    def test_threads_have_their_stacks_and_times(self) -> None:
        profile = export(demo())
        self.assertEqual(folded(profile), {
            "7 demo main parse scan JIT": 300, "7 demo main parse JIT": 100, "7 demo main solve solve scan JIT": 200,
            "7 worker work solve JIT": 250, "9 tool main sys_read Kernel": 150})
        self.assertEqual(profile["threads"][1]["samples"]["time"], [*range(600, 850)])
        for name, table in profile["shared"].items():
            if name != "stringArray":
                lengths = {len(column) for key, column in table.items() if key != "length"}
                self.assertEqual(lengths, {table["length"]}, name)

    def test_another_event_weighs_by_its_count(self) -> None:
        self.assertEqual(folded(export(demo(), "-e", "page-faults")),
                         {"7 demo main parse JIT": 70, "7 demo main solve JIT": 30})

    def test_a_wait_is_spread_over_its_time(self) -> None:
        made = Recording("wall-clock")
        made.sample(["main"], 0)
        made.sample(["main", "[sleeping]"], 99 * MS, period=99 * MS)
        profile = export(made)
        self.assertEqual(folded(profile), {"7 demo main JIT": 1, "7 demo main [sleeping] Waiting": 99})
        self.assertEqual(profile["threads"][0]["samples"]["time"], [*range(100)])


if __name__ == "__main__":
    unittest.main()
