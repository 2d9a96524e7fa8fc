import json
import os
import signal
import subprocess
import sys
import unittest

import pmukit
from work import PMUKIT, python

#: Faults that the interpreter may add to those of touch().
SLACK = 100


class Run(unittest.TestCase):
    def test_a_commands_counts_and_regions(self):
        results = pmukit.run(python("touch(3000)\nwith pmukit.region('part'): touch(1000)\nexit(3)"), "page-faults")
        self.assertEqual(results.exit_status, 3)
        self.assertGreater(results["page-faults"].count, 4000)
        part = results.regions.find("page-faults", region="part")
        self.assertIn(part.count, range(1000, 1000 + SLACK))
        self.assertEqual((part.calls, part.status), (1, "exact"))

    def test_only_the_marked_phase(self):
        results = pmukit.run(python("touch(3000)\npmukit.phase(touch)(1000)"), "page-faults", phases=True)
        self.assertIn(results["page-faults"].count, range(1000, 1000 + SLACK))

    def test_stat_shows_the_regions_of_a_program_that_counts_for_itself(self):
        script = "regions = pmukit.Regions('task-clock')\nregions.region(touch)(1000)"
        lines = subprocess.run([PMUKIT, "stat", "--format", "json", "-e", "page-faults:u", *python(script)],
                               stderr=subprocess.PIPE, check=True).stderr.splitlines()
        self.assertEqual([json.loads(line).get("region") for line in lines], [None, "touch"])
        self.assertIn(json.loads(lines[1])["value"], range(1000, 1000 + SLACK))

    def test_repeats_keep_each_run(self):
        found = pmukit.run("true", "page-faults", repeats=3)["page-faults"]
        self.assertEqual(len(found.runs), 3)
        self.assertAlmostEqual(found.value, sum(found.runs) / 3)

    def test_intervals_add_up_to_the_total(self):
        results = pmukit.run("sleep 0.05", "page-faults", interval=0.01)
        self.assertEqual(sum(each.count or 0 for each in results.intervals), results["page-faults"].count)

    def test_a_string_is_split_with_no_shell(self):
        self.assertEqual(pmukit.run("test 'a b' != $HOME", "task-clock").exit_status, 0)
        self.assertEqual(pmukit.run(f"test {os.environ.get('HOME', 'x')} = $HOME", "task-clock").exit_status, 1)

    def test_the_command_does_not_inherit_pythons_ignoring_of_sigpipe(self):
        self.assertEqual(pmukit.run(["sh", "-c", "kill -PIPE $$"], "task-clock").exit_status, 128 + signal.SIGPIPE)

    def test_an_exception_from_the_callback_ends_the_command(self):
        self.assertRaises(ZeroDivisionError, pmukit.run, "sleep 1000", "task-clock", interval=0.01,
                          on_interval=lambda values: 1 / 0)
        self.assertRaises(ChildProcessError, os.waitpid, -1, os.WNOHANG)

    def test_a_signal_ends_the_count_of_another_process(self):
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
            signal.signal(signal.SIGALRM, signal.default_int_handler)
            with self.assertRaises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, 0.1)
                pmukit.run(events="task-clock", pids=[other.pid])
            results = pmukit.run(events="task-clock", pids=[other.pid], timeout=0.01)
            self.assertEqual((len(results), len(results.intervals)), (1, 0))

    def test_bad_arguments(self):
        self.assertRaisesRegex(pmukit.Error, "command not found", pmukit.run, "no-such-program", "task-clock")
        self.assertRaisesRegex(pmukit.Error, "nothing", pmukit.run)
        for arguments in ({"repeats": 0}, {"timeout": float("nan")}, {"per": "cpu"}, {"pids": [1], "cpus": [0]}):
            self.assertRaises(ValueError, pmukit.run, sys.executable, **arguments)


unittest.main()
