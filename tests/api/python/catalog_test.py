"""The bits are from Intel's manual: on Haswell, L2_RQSTS.MISS is event 0x24 with the mask 0x3f, and
L1D_PEND_MISS.PENDING counts only on counter 2."""

import unittest

import pmukit


class Catalog(unittest.TestCase):
    def setUp(self):
        self.cpu = pmukit.Cpu("haswell")

    def test_encode(self):
        [event] = self.cpu.encode("L2_RQSTS.MISS:u")
        self.assertEqual((event.pmu, event.config, event.exclude_kernel, event.exclude_user),
                         ("cpu", 0x3f24, True, False))

    def test_plan(self):
        [group] = self.cpu.plan("L1D_PEND_MISS.PENDING")
        self.assertEqual([event.counter for event in group.events], ["gp2"])

    def test_search(self):
        self.assertIn("l2_rqsts.miss", [entry.name.lower() for entry in self.cpu.events("l2 miss")])
        self.assertIn("ipc", [entry.name for entry in self.cpu.metrics()])
        self.assertEqual(self.cpu.events("no such words"), [])
        self.assertEqual(self.cpu.model(), "haswell")
        self.assertIn("skylakex", self.cpu.models())

    def test_unknown_names(self):
        self.assertRaisesRegex(pmukit.Error, "haswel", lambda: pmukit.Cpu("haswel").model())
        self.assertRaisesRegex(pmukit.Error, "NO_SUCH", self.cpu.encode, "NO_SUCH")


unittest.main()
