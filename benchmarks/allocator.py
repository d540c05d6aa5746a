"""Whether `keep_freed_memory` earns its place: all curves through a quick model, with and without.

The model is linear, and is called; the table has 20 normal columns. Each run has a process of its
own, since the effect on glibc's allocator lasts as long as the process. Times are the processor's,
and the least of three runs that take turns. Other allocators gain nothing, and are skipped.
"""

import platform
import time

import pdlime_widgets as pw
from benchmarks.measure import Skip, duration, print_table, require
from benchmarks.scale import alone, dense
from pdlime_widgets.analyses.dependence import ice

LEAST_GAIN = 1.2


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
    rows, gains = [], []
    for n in (2_000, 20_000):
        runs = [[alone(time_and_faults, n, keep) for keep in (True, False)] for _ in range(3)]
        (kept, few), (returned, many) = map(min, zip(*runs, strict=True))
        gains.append(returned / kept)
        times = duration(kept), duration(returned), f"{gains[-1]:.1f}×"
        rows.append((f"{n:,}", *times, f"{few:,}", f"{many:,}"))
    gain = f"Gain (≥ {LEAST_GAIN}×)"
    print_table(("Rows", "With", "Without", gain, "Page faults with", "Without"), rows)
    return max(gains) >= LEAST_GAIN
