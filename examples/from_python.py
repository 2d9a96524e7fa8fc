"""Counts a stretch of code, regions on several threads and a command, and encodes an event of another CPU.

    PYTHONPATH=build/python python3 examples/from_python.py
"""

from concurrent.futures import ThreadPoolExecutor

import pmukit

with pmukit.Counters("page-faults,instructions") as counters:
    numbers = list(range(500_000))
print(counters.report())
print("page-faults =", counters.report()["page-faults"].count)

regions = pmukit.Regions("task-clock", "page-faults")


@regions.region
def job(size: int) -> int:
    with regions.region("sort"):
        ordered = sorted(numbers[:size], key=lambda number: -number)
    return ordered[0]


with ThreadPoolExecutor(2) as pool:
    list(pool.map(job, [20_000, 200_000]))
print(regions.report())

results = pmukit.run(["true"], "task-clock,page-faults", repeats=3)
for record in results.records():  # or: pandas.DataFrame(results.records())
    print(record["name"], record["value"], record["unit"], record["status"])

print("L2_RQSTS.MISS is", hex(pmukit.Cpu("haswell").encode("L2_RQSTS.MISS")[0].config))
