"""The memory budget for batches, and the sizes beyond which a request is refused."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

import numpy as np

from pdlime_widgets.core.errors import InputError

T = TypeVar("T")

BATCH_BYTES = 64 * 2**20
"""The most memory for the input of one model call."""

BATCH_ROWS = 50_000
"""The most rows in one model call, since a Pipeline's encoders can make rows many times wider."""


@dataclass(frozen=True)
class Limit:
    """The largest number of some ``unit`` that a request may ask for, and what to do instead."""

    most: int
    unit: str
    remedy: str

    def check(self, asked: int) -> None:
        if asked > self.most:
            raise self._refusal(f"{asked:,}")

    def collect(self, items: Iterable[T], size: Callable[[T], int] = lambda item: 1) -> list[T]:
        """List items that are slow to make, and raise once their total size is over the limit."""
        collected, total = [], 0
        for item in items:
            collected.append(item)
            if (total := total + size(item)) > self.most:
                raise self._refusal(f"over {self.most:,}")
        return collected

    def _refusal(self, asked: str) -> InputError:
        finding = f"This asks for {asked} {self.unit}; the limit is {self.most:,}."
        return InputError(f"{finding} {self.remedy}", finding=finding)


GRID = Limit(100_000, "grid points", "Pass a shorter grid.")
ICE = Limit(
    250_000_000,
    "ICE values (rows × grid points)",
    "Pass a smaller max_rows, or keep fewer ICE lines.",
)
SURFACE = Limit(1_000_000, "surface cells", "Pass shorter grids.")
SAMPLES = Limit(2_000_000, "samples", "Lower n_samples.")
DESIGN = Limit(1_000_000_000, "sample cells (samples × parts)", "Lower n_samples.")
WEIGHTS = Limit(4_000, "weights in one fit", "Pass a smaller n_features.")
ALL_WEIGHTS = Limit(WEIGHTS.most, WEIGHTS.unit, "Pass groups, or kernel='shapley'.")
BACKGROUND = Limit(10_000, "background rows", "Pass a smaller background.")
SHAPLEY = Limit(
    500_000_000,
    "cells for Shapley weights (samples × parts)",
    "Use fewer samples, background rows or parts, or the exponential kernel.",
)
SUMMARY = Limit(50_000_000, "weights (instances × features)", "Pass fewer instances.")
CHANGEABLE = Limit(2_000, "features that may change", "Lock the others.")
CHANGES = Limit(20, "changes in one counterfactual", "Lower max_changes.")
ANSWERS = Limit(100, "counterfactuals for one instance", "Lower n.")
SEARCHED = Limit(100_000, "instances to find counterfactuals for", "Pass fewer instances.")
BINNED = Limit(250_000_000, "cells of X in bins", "Use sampling='local', or fewer rows.")
TEXT = Limit(100_000, "tokens in one text", "Explain a shorter passage.")
IMAGE = Limit(25_000_000, "pixels in one image", "Resize it to what the model takes.")
REPORT_INSTANCES = Limit(1_000, "instances in one report", "Pass fewer instances.")
REPORT_CELLS = Limit(200_000, "cells in a report's table", "Pass fewer rows or columns.")
REPORT_BYTES = Limit(50_000_000, "bytes in one report", "Pass fewer instances.")


def slices(n: int, size: int) -> list[slice]:
    """Split ``range(n)`` into consecutive slices of at most ``size``."""
    return [slice(at, min(at + size, n)) for at in range(0, n, size)]


def rows_per_batch(row_bytes: float, batch_size: int | None) -> int:
    """Return how many rows go into one model call: ``batch_size``, or what fits the budget."""
    if batch_size is not None:
        return batch_size
    return max(1, min(BATCH_ROWS, int(BATCH_BYTES / max(row_bytes, 1))))


@cache
def keep_freed_memory() -> None:
    """Stop glibc from returning each batch's memory to the system, only to ask for it again.

    glibc keeps freed memory up to twice the largest block freed so far, counting blocks up to 32
    MB. So this allocates and frees one large block. Without it, the page faults take almost as long
    as the predictions of a quick model, as benchmarks/allocator.py shows.
    """
    np.empty(30 * 2**20, dtype=np.uint8)
