"""What `keep_freed_memory` gains: all curves of a quick model, with it and without it.

The model is linear, and is called rather than read. The table has 20 normal columns. Each run has
its own process, because the effect on glibc's allocator lasts as long as the process. A time is the
least CPU time of three alternating runs. Other allocators gain nothing, so the suite skips there.
"""

import platform
import time

import pdlime_widgets as pw
from benchmarks.measure import Skip, duration, in_new_process, print_table, require
from benchmarks.scale import dense
from pdlime_widgets.analyses.dependence import ice


def time_and_faults(n, keep):
    resource = require("resource")
    if not keep:
        ice.keep_freed_memory = lambda: None
    model, X, _ = dense("linear", n)
    pw.PartialDependence(model, X[:100], method="model", progress=False).curve("x0")
    start, faults = time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    pw.PartialDependence(model, X, method="model", progress=False).curves()
    return time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_minflt - faults


def run():
    if platform.libc_ver()[0] != "glibc":
        raise Skip("this system does not use glibc")
    rows = []
    for n in (2_000, 20_000):
        runs = [
            [in_new_process(time_and_faults, n, keep) for keep in (True, False)] for _ in range(3)
        ]
        (time_with, faults_with), (time_without, faults_without) = map(min, zip(*runs, strict=True))
        times = duration(time_with), duration(time_without), f"{time_without / time_with:.1f}×"
        rows.append((f"{n:,}", *times, f"{faults_with:,}", f"{faults_without:,}"))
    print_table(("Rows", "With", "Without", "Gain", "Page faults with", "Without"), rows)
