"""Progress of long work, as text that reads the same in notebooks and terminals."""

import sys
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")

Progress = bool | Callable[[int, int], object] | None
"""None shows a bar once work has taken a while; a function is told (done, total)."""

_PATIENCE_SECONDS = 2.0


class _Bar(tqdm):
    monitor_interval = 0  # tqdm's monitor is a thread that would outlive the work.


def track(steps: Iterable[T], total: int, label: str, progress: Progress) -> Iterator[T]:
    """Yield the steps, reporting each once the caller has finished with it."""
    if callable(progress):
        for done, step in enumerate(steps, 1):
            yield step
            progress(done, total)
    elif progress is False or (progress is None and total < 2):
        yield from steps
    else:
        # Notebooks paint stderr red.
        stream = sys.stdout if "ipykernel" in sys.modules else sys.stderr
        delay = 0 if progress else _PATIENCE_SECONDS
        with _Bar(total=total, desc=label, delay=delay, file=stream, leave=False) as bar:
            for step in steps:
                yield step
                bar.update()
