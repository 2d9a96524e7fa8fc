import json
import pathlib
import subprocess
import tempfile
import unittest

import pmukit
from work import PMUKIT, python


class Profiles(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.path = pathlib.Path(folder.name, "perf.data")
        subprocess.run([PMUKIT, "record", "-e", "page-faults:u", "-c", "10", "-g", "-D", "-1", "-o", cls.path,
                        *python("pmukit.phase(touch)(2000)")], check=True)

    def test_samples_are_one_in_ten_faults(self):
        samples = list(pmukit.Samples(self.path))
        self.assertIn(len(samples), range(190, 215))
        self.assertEqual({(each.period, each.stack[0] == each.symbol) for each in samples}, {(10, True)})
        self.assertEqual([each.time for each in samples], sorted(each.time for each in samples))
        self.assertEqual(sum(row["samples"] for row in pmukit.read_profile(self.path)), len(samples))

    def test_rows_are_those_of_the_command(self):
        for sort, flags in (("symbol", []), ("dso,symbol", ["--children"]), ("comm,tid", [])):
            report = subprocess.run([PMUKIT, "report", "-i", self.path, "--format", "json", "--sort", sort, *flags],
                                    stdout=subprocess.PIPE, check=True)
            expected = [json.loads(line) for line in report.stdout.splitlines()]
            rows = pmukit.read_profile(self.path, sort, children=bool(flags)).records()
            self.assertEqual(len(rows), len(expected))
            for row, theirs in zip(rows, expected):
                for key, value in row.items():
                    self.assertAlmostEqual(value, theirs[key], places=2, msg=key)

    def test_bad_files(self):
        for read in (pmukit.Samples, pmukit.read_profile):
            self.assertRaisesRegex(pmukit.Error, "missing", read, self.path.with_name("missing"))
            self.assertRaises(pmukit.Error, read, __file__)
        self.assertRaisesRegex(pmukit.Error, "colour", pmukit.read_profile, self.path, "colour")


unittest.main()
