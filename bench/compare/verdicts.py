#!/usr/bin/env python3
"""How often `pmukit compare` and hyperfine call a difference, between equal commands and for a 5% slowdown.

It needs hyperfine, and a build with the tests. The status is 1 if over 5% of pmukit's comparisons of a command with
itself have a verdict in any row, or if it finds under 90% of the slowdowns.
"""
import argparse
import json
import math
import multiprocessing
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

TURNS = 20_000_000  # A few milliseconds.


def be_noisy() -> None:
    """Copies memory in bursts, so that the machine's speed drifts."""
    block = bytearray(32 << 20)
    while True:
        end = time.monotonic() + random.uniform(0.02, 0.5)
        while time.monotonic() < end:
            bytes(block)
        time.sleep(random.uniform(0.02, 0.5))


def output_of(words: list[str]) -> str:
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout


def compare_once(pmukit: Path, commands: list[str], budget: float, expect_slower: bool) -> Counter[str]:
    """hyperfine gets as many runs as pmukit took. It has no verdict, so its figures are read in two usual ways."""
    lines = output_of([str(pmukit), "compare", "--budget", str(budget), "--format", "json", *commands])
    rows = [json.loads(line) for line in lines.splitlines()]
    runs = rows[0]["runs"]
    called = {row["event"] for row in rows if row["verdict"] in ("higher", "higher" if expect_slower else "lower")}
    with tempfile.NamedTemporaryFile("r") as file:
        output_of(["hyperfine", "-N", "-w", "1", "-r", str(runs), "--export-json", file.name, *commands])
        first, second = json.load(file)["results"]
    rise = second["mean"] - first["mean"] if expect_slower else abs(second["mean"] - first["mean"])
    spread = math.hypot(first["stddev"], second["stddev"])
    return Counter({
        "pmukit": int("duration_time" in called if expect_slower else bool(called)),
        "pmukit, in either clock": int(bool(called & {"duration_time", "task-clock"})),
        "hyperfine, beyond its +-": int(rise > spread),
        "hyperfine, test of means at 5%": int(rise > statistics.NormalDist().inv_cdf(0.975) * spread / math.sqrt(runs)),
        "runs": runs,
    })


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build tree")
    parser.add_argument("--equal", type=int, default=200, help="comparisons of a command with itself (default 200)")
    parser.add_argument("--slower", type=int, default=100, help="comparisons with a slowdown (default 100)")
    parser.add_argument("--budget", type=float, default=2, help="seconds for each (default 2)")
    parser.add_argument("--neighbours", type=int, default=os.cpu_count(), help="noisy ones (default one a CPU)")
    flags = parser.parse_args()
    for _ in range(flags.neighbours):
        multiprocessing.Process(target=be_noisy, daemon=True).start()

    loop = flags.build / "tests/guest/programs/loop/loop"
    found = []
    for title, turns, trials in ("equal", TURNS, flags.equal), ("5% more work", TURNS * 105 // 100, flags.slower):
        commands = [f"'{loop}' {TURNS}", f"'{loop}' {turns}"]
        calls: Counter[str] = Counter()
        for _ in range(trials):
            calls.update(compare_once(flags.build / "bin/pmukit", commands, flags.budget, turns > TURNS))
        print(f"{title}: {trials} comparisons, of {calls.pop('runs', 0) // max(trials, 1)} runs each on average")
        for judge, count in calls.items():
            print(f"  {count:4} called by {judge}", flush=True)
        found.append(calls["pmukit"])
    return 0 if found[0] <= 0.05 * flags.equal and found[1] >= 0.9 * flags.slower else 1


if __name__ == "__main__":
    sys.exit(main())
