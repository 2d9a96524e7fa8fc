"""Uses the page of `report --format html` with a mouse and a keyboard, and reads what it shows."""

import colorsys
import itertools
import random
import re
import subprocess
import unittest
from collections import Counter
from pathlib import Path

from browser import CTRL, SHIFT
from page_case import PageCase
from recording import MS, Recording, demo

ROW, LANE, RULER, NAMES = 18, 22, 20, 220  # In pixels.

SOURCE = """static inline unsigned mix(unsigned x) {
  return x * 2654435761u;  /* <b>hot</b> */
}

unsigned digest(unsigned x, unsigned y) {
  return mix(x) / y;
}
"""


class ViewerTest(PageCase):
    def report(self, made: Recording, view: str = "", *flags: object) -> None:
        self.show(made.report(self.folder, "--format", "html", *flags), view)

    def rows(self, table: str) -> list[list[str]]:
        return list(self.browser.evaluate(f"[...document.querySelectorAll('#{table} .rows .row')]"
                                          ".map(row => [...row.children].map(cell => cell.textContent))"))

    def functions(self) -> list[str]:
        return [f"{name} {own} {inclusive}" for own, _, _, inclusive, name, _ in self.rows("functions")]

    def place(self, share: float, depth: int, graph: str = "flame") -> tuple[float, float]:
        box = self.browser.box(f"#{graph} canvas")
        rises = graph in ("flame", "callee-graph")
        y = (depth + 0.5) * ROW
        return box["left"] + share * box["width"], box["bottom"] - y if rises else box["top"] + y

    def frame(self, share: float, depth: int, graph: str = "flame") -> str:
        tip = self.tip_at(*self.place(share, depth, graph))
        return f"{tip[0]} {tip[-1].split(',')[0]}" if tip else ""

    def hue(self, share: float, depth: int) -> float | None:
        """In degrees; None for grey."""
        canvas = self.browser.box("#flame canvas")
        x, y = self.place(share, depth)
        red, green, blue, _ = self.browser.evaluate(
            "[...document.querySelector('#flame canvas').getContext('2d')"
            f".getImageData({x - canvas['left']}, {y - canvas['top']}, 1, 1).data]")
        is_grey = max(red, green, blue) - min(red, green, blue) < 25
        return None if is_grey else 360 * colorsys.rgb_to_hsv(red, green, blue)[0]

    def lane(self, index: int) -> float:
        return self.browser.box("#timeline")["top"] + RULER + (index + 0.5) * LANE

    def test_graphs_have_each_stack_at_its_width(self) -> None:
        self.report(demo())
        self.assertIn("1,000 samples of cpu-clock", self.browser.text("#heading"))
        self.assertEqual([self.frame(0.29, depth) for depth in range(6)],
                         ["all 100.00%", "demo 60.00%", "main 60.00%", "parse 40.00%", "scan 30.00%", ""])
        self.assertEqual([self.frame(0.31, 4), self.frame(0.41, 4), self.frame(0.86, 3)],
                         ["", "solve 20.00%", "sys_read 15.00%"])
        self.browser.click("[value=inverted]")
        self.assertEqual([self.frame(share, depth, "inverted") for share, depth in ((0.1, 1), (0.1, 2), (0.4, 2))],
                         ["scan 50.00%", "parse 30.00%", "solve 20.00%"])

    def test_a_click_zooms_and_the_url_keeps_the_view(self) -> None:
        self.report(demo())
        self.browser.click_at(*self.place(0.1, 3))
        self.assertEqual(self.frame(0.7, 4), "scan 30.00%")
        self.browser.open(self.page, self.view())
        self.assertEqual([self.frame(0.7, 4), self.browser.text("#about h2")], ["scan 30.00%", "parse"])
        self.browser.press("Escape")
        self.assertEqual(self.frame(0.7, 3), "solve 25.00%")
        self.browser.evaluate("new Promise(done => { addEventListener('hashchange', () => done()); history.back(); })")
        self.browser.settle()
        self.assertEqual(self.frame(0.7, 4), "scan 30.00%")

    def test_threads_merge_and_recursion_folds(self) -> None:
        made = Recording("cpu-clock")
        made.run("main;walk;walk;walk;leaf", range(0, 30))
        made.run("main;walk;leaf", range(30, 40), tid=8)
        self.report(made)
        self.browser.press("m")
        self.assertEqual([self.frame(0.5, depth) for depth in (1, 2, 3)],
                         ["main 100.00%", "walk 100.00%", "walk 75.00%"])
        self.browser.click("#fold")
        self.assertEqual([self.frame(0.5, depth) for depth in (2, 3, 4)], ["walk 100.00%", "leaf 100.00%", ""])
        self.browser.press("2")
        self.assertEqual([self.frame(0.5, depth, "inverted") for depth in (2, 3, 4)],
                         ["walk 100.00%", "main 100.00%", ""])

    def test_the_table_sorts_and_counts_recursion_once(self) -> None:
        self.report(demo(), "view=functions")
        self.assertEqual(self.functions()[:4],
                         ["scan 50.00% 50.00%", "solve 25.00% 45.00%", "sys_read 15.00% 15.00%", "parse 10.00% 40.00%"])
        self.browser.click("[value=inclusive]")
        self.assertEqual(self.functions()[:2], ["main 0.00% 60.00%", "scan 50.00% 50.00%"])
        self.browser.click("[value=symbol]")
        self.browser.click("[value=symbol]")
        self.assertEqual(self.functions()[0], "work 0.00% 25.00%")

    def test_a_dragged_range_and_chosen_threads_filter_every_view(self) -> None:
        self.report(demo(), "view=functions")
        width = self.browser.box("#timeline canvas")["width"] - NAMES - 6
        self.browser.drag(NAMES + 0.5 * width, NAMES + 0.85 * width, self.lane(0))
        self.assertIn("time=0.5,0.85", self.view())
        self.assertEqual(self.functions()[:2], ["solve 25.00% 45.00%", "scan 20.00% 20.00%"])
        self.assertIn("worker, thread 8", self.tip_at(50, self.lane(3))[0])
        self.browser.click_at(50, self.lane(3))
        self.assertEqual(self.functions(), ["solve 25.00% 25.00%", "work 0.00% 25.00%"])
        self.browser.click_at(50, self.lane(2), CTRL)
        self.browser.press("1")
        self.assertEqual([self.frame(0.1, 1), self.frame(0.9, 3)], ["worker 25.00%", "solve 20.00%"])
        self.browser.open(self.page, self.view() + "&shares=selection&function=scan")
        self.assertEqual(self.rows("callers"), [["44.44%", "solve"]])

    def test_any_range_adds_up_its_own_samples(self) -> None:
        dice = random.Random(17)
        made = Recording("page-faults")
        times = [0] + [dice.randrange(2000) * 1000 + dice.choice((0, 0, 1, 999)) for _ in range(3000)]
        samples = [(time, dice.choices("abcdef", k=dice.randint(1, 7)), dice.randrange(1, 1 << dice.choice((4, 40))))
                   for time in times]
        for time, stack, period in samples:
            made.sample([*stack], time, dice.choice((7, 8)), period)
        self.report(made)
        for _ in range(3):
            first, last = sorted(dice.sample(range(1, 2000), 2))
            own: Counter[str] = Counter()
            inclusive: Counter[str] = Counter()
            for time, stack, period in samples:
                if first * 1000 <= time <= last * 1000:
                    own[stack[-1]] += period
                    inclusive.update(dict.fromkeys(stack, period))
            self.browser.open(self.page, f"view=functions&shares=selection&time={first / 1e6:f},{last / 1e6:f}")
            self.assertEqual({row[4]: (row[2], row[3]) for row in self.rows("functions")},
                             {name: (f"{own[name]:,}", f"{100 * inclusive[name] / own.total():.2f}%")
                              for name in inclusive})

    def test_callers_and_callees(self) -> None:
        self.report(demo(), "view=calls&function=solve")
        self.assertEqual(self.rows("callers"), [["25.00%", "work"], ["20.00%", "main"], ["20.00%", "solve"]])
        self.assertCountEqual(self.rows("callees"), [["20.00%", "solve"], ["20.00%", "scan"]])
        self.assertEqual([self.frame(0.1, 1, "caller-graph"), self.frame(0.1, 2, "callee-graph")],
                         ["work 25.00%", "scan 20.00%"])
        self.browser.click("#callers .rows .row")
        self.assertEqual([self.browser.text("#about h2"), self.rows("callees")], ["work", [["25.00%", "solve"]]])

    def test_search_takes_a_regex_or_else_text(self) -> None:
        self.report(demo(), "view=functions")
        self.browser.press("/", *"^S[co]")
        self.assertEqual(self.browser.text("#matched"), "Matched: 75.00%")
        self.assertEqual(self.functions(), ["scan 50.00% 50.00%", "solve 25.00% 45.00%"])
        self.browser.press("(")
        self.assertEqual(self.browser.text("#matched"), "Matched as plain text: 0.00%")

    def test_keys_alone_reach_events_frames_ranges_and_threads(self) -> None:
        self.report(demo())
        self.browser.press("e", "ArrowUp", "ArrowUp", "ArrowUp")
        self.assertRegex(self.browser.text("#detail"), "^parse .* 70.00%, 70 events, 10 samples$")
        self.browser.press("ArrowRight", "Enter")
        self.assertEqual(self.frame(0.01, 3), "solve 30.00%")
        self.browser.press("e", "t", "ArrowRight")
        self.browser.press("ArrowRight", modifiers=SHIFT)
        self.assertEqual(self.browser.text("#selected"), "0 to 0.12 s, 3 threads: 12.10%, 121.0 ms, 121 samples")
        self.browser.press("a", "End", "Enter", "3", "Home")
        self.assertEqual(self.browser.text("#about h2"), "sys_read")

    def library(self) -> tuple[Recording, int, str]:
        """Has samples of the first instruction that objdump puts in `mix`; returns its address and mnemonic too."""
        source, library = self.folder / "digest.c", self.folder / "digest.so"
        source.write_text(SOURCE)
        under_symfs = Path(f"{self.folder}{source}")
        under_symfs.parent.mkdir(parents=True)
        under_symfs.symlink_to(source)
        subprocess.run(["cc", "-O2", "-g", "-shared", "-fPIC", "-o", library, source], check=True)
        listing = subprocess.check_output(["objdump", "-dl", "--no-show-raw-insn", library], text=True)
        found = re.search(r"digest\.c:2\b.*\n *(\w+):\s+(\w+)", listing)
        assert found, listing
        made = Recording("wall-clock", library=Path("/digest.so"))
        return made, int(found[1], 16), found[2]

    def test_source_and_instructions_follow_the_range(self) -> None:
        made, address, mnemonic = self.library()
        for time in range(1, 41):
            made.sample(["main", address] if time <= 30 else ["main"], time * MS)
        for view, share, samples in (("", "75.00%", "30"), ("&time=0.02,0.04", "25.00%", "10")):
            self.report(made, f"view=source&function=mix{view}")
            self.assertIn([share, share, "2", SOURCE.splitlines()[1]], self.rows("lines"))
            [hot] = [row for row in self.rows("instructions") if row[0]]
            self.assertEqual(hot[:4], [share, samples, f"{address:x}", "2"])
            self.assertTrue(hot[4].startswith(mnemonic), hot)
        self.report(made, "view=source&function=digest")
        self.assertIn(["75.00%", "", "6", SOURCE.splitlines()[5]], self.rows("lines"))
        self.report(made, "view=source&function=mix", "--no-source")
        self.assertIn(["75.00%", "75.00%", "2", ""], self.rows("lines"))

    def test_kinds_of_frame_have_their_own_colours_in_both_themes(self) -> None:
        made, address, _ = self.library()
        made.sample(["main", address], 60 * MS, period=60 * MS)
        made.sample(["main", "sys_read", "[sleeping]"], 90 * MS, period=30 * MS)
        made.sample(["main", "[waiting for a CPU]"], 100 * MS, period=10 * MS)
        self.report(made)
        places = {"main": (0.5, 2), "digest": (0.5, 3), "mix": (0.5, 4), "sys_read": (0.88, 3), "[sleeping]": (0.88, 4),
                  "[waiting for a CPU]": (0.995, 3)}
        self.assertEqual([self.tip_at(*self.place(*place))[0] for place in places.values()], [*places])
        for scheme, background in (("dark", "rgb(21, 24, 29)"), ("light", "rgb(255, 255, 255)")):
            self.browser.call("Emulation.setEmulatedMedia",
                              features=[{"name": "prefers-color-scheme", "value": scheme}])
            self.browser.open(self.page)
            self.assertEqual(self.browser.evaluate("getComputedStyle(document.body).backgroundColor"), background)
            hues = [self.hue(*place) for place in places.values()]
            for one, other in itertools.combinations(hues, 2):
                assert one is not None and other is not None
                self.assertGreater(abs(one - other), 20, hues)
        self.browser.press("d")
        self.assertEqual(self.browser.evaluate("getComputedStyle(document.body).backgroundColor"), "rgb(21, 24, 29)")

    def test_a_wait_counts_for_its_part_within_the_range(self) -> None:
        made = Recording("wall-clock")
        made.sample(["main"], 0)
        made.sample(["main", "[sleeping]"], 999 * MS, period=999 * MS)
        self.report(made, "view=functions&time=0.2,0.45")
        self.assertEqual(self.rows("functions")[0][:5], ["25.00%", "1", "250.0 ms", "25.00%", "[sleeping]"])

    def test_a_difference_is_red_or_blue_only_beyond_noise(self) -> None:
        new = Recording("cpu-clock")
        old = new.sharing_names()
        for made, counts in ((new, (500, 300, 200)), (old, (200, 290, 510))):
            for name, count in zip(("slower", "same", "faster"), counts):
                made.run(f"main;{name}", range(count))
        self.report(new, "", "--diff", old.write(self.folder / "old.data"))
        slower, same, faster = (self.hue(share, 2) for share in (0.45, 0.75, 0.95))
        assert slower is not None and faster is not None
        self.assertTrue(same is None and min(slower, 360 - slower) < 20 and 200 < faster < 240, (slower, same, faster))
        # Three standard deviations of two Poisson counts: 3 * sqrt(500 + 200).
        self.assertEqual(self.tip_at(*self.place(0.45, 2))[-1], "Change: +300.0 ms ± 79.4 ms: higher")
        self.browser.press("3")
        self.assertEqual(self.rows("functions")[0][:5], ["51.00%", "20.00%", "-31.00%", "-310.0 ms", "lower"])

    def test_names_stay_text(self) -> None:
        name = '</script><img src=x onerror="document.title=1">&amp;<!--\u00e9'
        made = Recording("cpu-clock")
        made.sample(["main", name], 0)
        self.report(made)
        self.browser.click_at(*self.place(0.5, 3))
        self.browser.open(self.page, self.view())
        self.assertEqual(self.browser.text("#about h2"), name)
        self.assertEqual(self.browser.evaluate("[document.title, document.images.length]"), ["new.data", 0])

    def test_nonsense_in_the_url_and_an_empty_recording_leave_a_page(self) -> None:
        self.report(demo(), "view=no&event=no&time=3,x&window=1,0&zoom=9999.-1.z&function=no&threads=no&sort=no")
        self.assertEqual(self.frame(0.5, 0), "all 100.00%")
        self.report(Recording("cpu-clock"))
        self.browser.press(*"12345t", "ArrowRight", "Enter")
        self.assertEqual(self.browser.text("#lines .empty"), "The selection has no samples.")

    def test_a_damaged_page_says_so(self) -> None:
        html = demo().report(self.folder, "--format", "html")
        with self.assertRaises(RuntimeError):
            self.show(re.sub(rb'(application/gzip">.{100}).{40}', rb"\1", html))
        self.assertIn("may be damaged", self.browser.text("[role=alert]"))
        self.show(html)


if __name__ == "__main__":
    unittest.main()
