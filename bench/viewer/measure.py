"""measure.py PMUKIT FIGURES [RECORDING...]: times the viewer in headless Chromium, and writes "WHAT<tab>NUMBER" lines.

Unless given recordings, it makes a million samples of a compiler: a hard case, with deep stacks of which few are alike.
"""

import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from browser import Browser

SAMPLES, RATE, RUNS = 1_000_000, 20_000, 3

# Compiles the project's sources for that many seconds of CPU time.
BUILD = """
import glob, itertools, os, subprocess, sys
for source in itertools.cycle(sorted(glob.glob("src/*/*/*.cpp"))):
    if os.times().children_user + os.times().children_system > float(sys.argv[1]): break
    subprocess.run(["c++", "-std=c++20", "-O2", "-Isrc", "-Iinclude", "-c", "-o", "/dev/null", source])
"""

# From the press of the button to the end of the first frame after its release. A graph may add its far rows later.
TIME_ANSWERS = """
let pressed, answer;
addEventListener("pointerdown", event => (pressed = event.timeStamp), true);
addEventListener("pointerup", () =>
  requestAnimationFrame(() => setTimeout(() => (answer = (performance.now() - pressed) / 1000))), true);
"""


def record(pmukit: str, folder: Path) -> list[str]:
    """There is more than one recording only if samples are lost."""
    paths: list[str] = []
    samples = 0
    while samples < SAMPLES:
        paths.append(str(folder / f"{len(paths)}.data"))
        said = subprocess.run([pmukit, "record", "-g", "-e", "cpu-clock", "-F", str(RATE), "-o", paths[-1], "--",
                               sys.executable, "-c", BUILD, str((SAMPLES - samples) / RATE)],
                              cwd=Path(__file__).parents[2], stderr=subprocess.PIPE, text=True, check=True).stderr
        samples += int(re.findall(r"wrote (\d+) samples", said)[0])
    return paths


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def use(browser: Browser, page: Path) -> dict[str, float]:
    times = {"open": seconds(partial(browser.open, page))}
    browser.evaluate(TIME_ANSWERS)
    flame, timeline = browser.box("#flame"), browser.box("#timeline")
    actions: dict[str, Callable[[], object]] = {
        "zoom to a frame": partial(browser.click_at, 20, flame["bottom"] - 120),
        "zoom out": partial(browser.click_at, 20, flame["bottom"] - 9),
        "choose a function": partial(browser.click, "#hottest .rows .row"),
        **{f"open the {tab} tab": partial(browser.click, f"#tabs [value={tab}]")
           for tab in ("inverted", "functions", "calls", "source", "flame")},
        "drag a range": partial(browser.drag, 300, 1100, timeline["top"] + 30),
        "choose a thread": partial(browser.click_at, 50, timeline["top"] + 52),
        "show all": partial(browser.click, "#everything"),
        "fold recursion": partial(browser.click, "#fold"),
    }
    longest = 0.0
    for name, action in actions.items():
        longest = max(longest, seconds(action))
        times[name] = browser.evaluate("answer")
    return times | {"finish the slowest graph": longest}


def main() -> None:
    pmukit, figures_path, *recordings = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "page.html")
        inputs = [f"--input={path}" for path in recordings or record(pmukit, Path(folder))]
        report = [pmukit, "report", "-q", *inputs, "--format", "html", "-o", str(page)]
        figures = {"write": seconds(partial(subprocess.check_call, report)), "size": page.stat().st_size}
        runs = []
        for _ in range(RUNS):
            browser = Browser()
            runs.append(use(browser, page))
            assert not browser.errors, browser.errors
            browser.close()
    figures |= {name: statistics.median(run[name] for run in runs) for name in runs[0]}
    Path(figures_path).write_text("".join(f"{name}\t{figure}\n" for name, figure in figures.items()))


if __name__ == "__main__":
    main()
