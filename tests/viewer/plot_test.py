"""Uses the page of `stat --format html`. Counts in perf's layout give it values that are known."""

import unittest

from page_case import PageCase
from recording import output_of, pmukit

LEFT, RIGHT = 58, 8  # Of a chart, in pixels.

INTERVALS = """\
0.500000000,1000,,instructions,500000000,100.00,,
0.500000000,500,,cycles,500000000,100.00,,
1.000000000,3000,,instructions,250000000,50.00,,
1.000000000,1000,,cycles,500000000,100.00,,
2.000000000,<not counted>,,instructions,0,0.00,,
2.000000000,4000,,cycles,1000000000,100.00,,
"""


class PlotTest(PageCase):
    def plot(self, counts: str, *flags: str) -> bytes:
        (self.folder / "perf.csv").write_text(counts)
        return output_of("stat", "report", "-i", self.folder / "perf.csv", "--format", "html", *flags)

    def place(self, name: str, share: float) -> tuple[float, float]:
        box = self.browser.box(f'[aria-label="{name} over time"]')
        return box["left"] + LEFT + share * (box["width"] - LEFT - RIGHT), box["top"] + 50

    def test_counts_and_metrics_keep_their_values_and_doubts(self) -> None:
        self.show(self.plot(INTERVALS, "--cpu", "skylake", "-M", "ipc"))
        self.assertEqual(self.tip_at(*self.place("cycles", 0.1)), ["0 s to 0.5 s", "1,000 /s"])
        self.assertEqual(self.tip_at(*self.place("cycles", 0.9)), ["1 s to 2 s", "4,000 /s"])
        self.assertRegex(self.tip_at(*self.place("instructions", 0.4))[1], r"^6,000 .*estimated from 50\.0%")
        self.assertRegex(self.tip_at(*self.place("instructions", 0.9))[1], "^not counted")
        self.assertRegex(self.tip_at(*self.place("ipc", 0.1))[1], r"^2\b")
        self.assertRegex(self.tip_at(*self.place("ipc", 0.9))[1], "^not counted")

    def test_a_drag_zooms_every_chart_and_keys_step(self) -> None:
        self.show(self.plot(INTERVALS), "per=interval")
        start, y = self.place("instructions", 0.3)
        self.browser.drag(start, self.place("instructions", 0.45)[0], y)
        self.browser.open(self.page, self.view())
        self.assertEqual(self.tip_at(*self.place("cycles", 0.9)), ["0.5 s to 1 s", "1,000"])
        self.browser.press("ArrowRight")
        self.assertIn("1 s to 2 s · 4,000", self.browser.texts(".readout"))

    def test_each_cpu_has_a_line(self) -> None:
        self.show(self.plot("1.000000000,CPU0,10,,cycles,1000,100.00,,\n"
                            "1.000000000,CPU1,30,,cycles,1000,100.00,,\n"))
        self.assertEqual(self.tip_at(*self.place("cycles", 0.5))[1:], ["CPU1: 30 /s", "CPU0: 10 /s"])
        self.browser.click("#aggregates button")
        self.assertEqual(self.tip_at(*self.place("cycles", 0.5))[1:], ["CPU0: 10 /s"])

    def test_a_page_that_is_cut_short_has_its_whole_intervals(self) -> None:
        html = self.plot(INTERVALS)
        self.show(html[:html.index(b'{"time":2,') + 20])
        self.assertEqual(self.browser.text("#heading"), "2 intervals in 1 s")
        self.assertIn("cut short", self.browser.text("#notes"))

    def test_a_live_count_has_its_command_as_text(self) -> None:
        output_of("stat", "-I", "10", "-e", "duration_time", "--format", "html", "-o", self.page, "--",
                  "sh", "-c", "sleep 0.05", "</title><b>")
        self.browser.open(self.page)
        self.assertEqual(self.browser.text("h1"), "Counts for 'sh -c sleep 0.05 </title><b>'")
        self.assertRegex(self.browser.text(".readout"), "^In all: [1-9]")

    def test_counts_without_intervals_are_refused(self) -> None:
        (self.folder / "totals.csv").write_text("500,,cycles,500000000,100.00,,\n")
        self.page.write_text("earlier")
        for command in (["stat", "-o", self.page, "--format", "html", "true"],
                        ["stat", "report", "-i", self.folder / "totals.csv", "-o", self.page, "--format", "html"]):
            done = pmukit(*command)
            self.assertEqual((done.returncode != 0, self.page.read_text()), (True, "earlier"))
            self.assertIn(b"-I", done.stderr)


if __name__ == "__main__":
    unittest.main()
