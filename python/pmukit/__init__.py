"""CPU performance counters on Linux.

    with pmukit.Counters("page-faults") as counters:
        work()
    print(counters.report()["page-faults"].value)

What could not be counted has the value None, and a reason. It is never 0.
"""

from ._catalog import CatalogEntry, Cpu, EncodedEvent, PlannedEvent, PlannedGroup
from ._common import Error, Record
from ._counters import Counters, Regions, Span, phase, region, region_begin, region_end
from ._lib.counting import phase_begin, phase_end, version
from ._profiles import Profile, Sample, Samples, read_profile
from ._reports import Measurement, RegionReport, RegionsReport, Report, Spread, Status, ThreadReport
from ._run import Results, Value, Values, run

__version__ = version
del version

__all__ = [
    "CatalogEntry", "Counters", "Cpu", "EncodedEvent", "Error", "Measurement", "PlannedEvent", "PlannedGroup",
    "Profile", "Record", "RegionReport", "Regions", "RegionsReport", "Report", "Results", "Sample", "Samples", "Span",
    "Spread", "Status", "ThreadReport", "Value", "Values", "phase", "phase_begin", "phase_end", "read_profile",
    "region", "region_begin", "region_end", "run",
]
