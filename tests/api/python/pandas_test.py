import os
import pathlib
import re
import subprocess
import tempfile
import unittest

import pandas
import pmukit
from work import PMUKIT, SPEC, poke, python


class Pandas(unittest.TestCase):
    def test_what_has_no_value_is_missing_and_not_zero(self):
        regions = pmukit.Regions(SPEC)
        regions.region("done")(poke)(4)
        regions.enter("open")
        values = pandas.DataFrame(regions.report().records()).set_index("region")["value"]
        self.assertEqual(values["done"], 4)
        self.assertTrue(pandas.isna(values["open"]))

    def test_dataclasses_are_rows_too(self):
        frame = pandas.DataFrame(pmukit.Cpu("haswell").encode("L2_RQSTS.MISS"))
        self.assertEqual(list(frame["config"]), [0x3f24])

    def test_the_manuals_code_runs(self):
        manual = (pathlib.Path(__file__).parents[3] / "docs/python.md").read_text(encoding="utf-8")
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            pathlib.Path("FILE").write_text("text")
            subprocess.run([PMUKIT, "record", "-g", "-e", "page-faults", "-c", "50", *python("")], check=True)
            names = {"work": lambda: poke(1)}
            exec("\n".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)), names)
            os.chdir("/")
        self.assertEqual(list(names["counts"]["name"]), ["task-clock", "page-faults"])
        self.assertAlmostEqual(names["rows"]["self"].sum(), 100)
        self.assertEqual(names["samples"]["period"].sum(), names["rows"]["period"].sum())


unittest.main()
