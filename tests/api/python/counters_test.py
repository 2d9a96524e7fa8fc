import gc
import os
import pickle
import threading
import unittest

import pmukit
from work import SPEC, poke


def on_another_thread(work):
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
    return thread.native_id


class Counters(unittest.TestCase):
    def test_blocks_and_spans_add_up(self):
        with pmukit.Counters(SPEC, "page-faults") as counters:
            poke(5)
        poke(100)
        counters.start()
        poke(2)
        counters.stop()
        found = counters.report()[SPEC]
        self.assertEqual((found.value, found.count, found.status, found.coverage), (7, 7, "exact", 1))
        self.assertIn("PAGE-FAULTS", counters.report())
        self.assertRaises(KeyError, lambda: counters.report()["cycles"])
        self.assertEqual(pickle.loads(pickle.dumps(counters.report())), counters.report())

    def test_a_decorator_counts_recursion_once_and_stops_at_an_exception(self):
        counters = pmukit.Counters(SPEC)

        @counters
        def descend(depth):
            """Its words."""
            if depth == 0:
                raise LookupError
            try:
                descend(depth - 1)
            finally:
                poke(1)

        self.assertRaises(LookupError, descend, 4)
        poke(100)
        self.assertEqual(counters.report()[SPEC].count, 4)
        self.assertEqual(descend.__doc__, "Its words.")

    def test_a_decorator_refuses_a_function_whose_body_runs_later(self):
        async def coroutine():
            pass

        for function in (coroutine, lambda: (yield)):
            self.assertRaises(TypeError, pmukit.Counters(SPEC), function)
            self.assertRaises(TypeError, pmukit.region, function)

    def test_what_is_not_counted_has_no_value(self):
        counters = pmukit.Counters(SPEC)
        found = counters.report()[SPEC]
        self.assertEqual((found.value, found.count, found.status), (None, None, "not_counted"))
        self.assertIn("not been started", found.reason)

    def test_the_scope_decides_about_other_threads(self):
        for scope, expected in (("thread", 1), ("process", 31)):
            with pmukit.Counters(SPEC, scope=scope) as counters:
                poke(1)
                on_another_thread(lambda: poke(30))
            self.assertEqual(counters.report()[SPEC].count, expected)

    def test_a_span_on_another_thread_is_never_exact(self):
        counters = pmukit.Counters(SPEC)
        on_another_thread(lambda: counters(poke)(9))
        self.assertNotEqual(counters.report()[SPEC].status, "exact")

    def test_a_forked_child_gets_no_value(self):
        with pmukit.Counters(SPEC) as counters:
            child = os.fork()
            if child == 0:
                os._exit(counters.report()[SPEC].value is not None)
        self.assertEqual(os.waitpid(child, 0)[1], 0)

    def test_metrics(self):
        with pmukit.Counters("page-faults", metrics=r"answer=page\-faults*0+42") as counters:
            pass
        self.assertEqual([(each.name, each.is_metric) for each in counters.report()],
                         [("page-faults", False), ("answer", True)])
        self.assertEqual(counters.report()["answer"].value, 42)

    def test_bad_arguments(self):
        with self.assertRaises(pmukit.Error) as caught:
            pmukit.Counters("page-fualts")
        self.assertEqual(caught.exception.kind, "unknown_event")
        self.assertIn("page-faults", caught.exception.remedy)
        self.assertRaises(ValueError, pmukit.Counters, SPEC, scope="galaxy")
        self.assertRaises(ValueError, pmukit.Counters, "page-faults\0,cycles")
        self.assertRaises(TypeError, pmukit.Counters, 3)

    def test_descriptors_go_with_their_owner(self):
        gc.collect()
        before = os.listdir("/proc/self/fd")
        pmukit.Counters("page-faults")
        closed = pmukit.Counters("page-faults")
        closed.close()
        self.assertEqual(os.listdir("/proc/self/fd"), before)
        self.assertRaises(ValueError, closed.start)


class Regions(unittest.TestCase):
    def test_a_ten_to_one_split_is_one_row_with_each_thread(self):
        regions = pmukit.Regions(SPEC)
        fill = regions.region("fill")(poke)
        with regions.region("solve"):
            fill(100)
            worker = on_another_thread(lambda: fill(1000))
        report = regions.report()
        self.assertEqual([(each.path, each.calls, each[SPEC].count) for each in report],
                         [("solve", 1, 100), ("solve/fill", 2, 1100)])
        spread = report["solve/fill"][SPEC].spread
        self.assertEqual((spread.min, spread.mean, spread.max), (100, 550, 1000))
        self.assertAlmostEqual(spread.imbalance, 9 / 11)
        self.assertEqual({own.thread: own[SPEC].count for own in report["solve/fill"].per_thread},
                         {threading.get_native_id(): 100, worker: 1000})

    def test_names_and_exceptions(self):
        regions = pmukit.Regions(SPEC)
        regions.region(poke)(2)
        with self.assertRaises(LookupError), regions.region("größe"):
            poke(3)
            raise LookupError
        self.assertFalse(regions.leave())
        self.assertEqual({each.path: each[SPEC].count for each in regions.report()}, {"poke": 2, "größe": 3})
        self.assertRaises(TypeError, regions.region, 3)


unittest.main()
