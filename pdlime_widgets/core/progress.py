"""Reports the progress of long work.

An engine's call blocks until it is done, and `track` shows a bar or calls the user's callback
meanwhile. A widget must stay responsive, so work that widgets run is written as `Steps`: a
generator that pauses often. An engine runs the same generator to its end with `finish`.
"""

import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from typing import TypeAlias, TypeVar

from tqdm import tqdm

T = TypeVar("T")
U = TypeVar("U")

Progress = bool | Callable[[int, int], object] | None
"""The option ``progress``: a bar or none, or a callback that is given (done, total).

None shows a bar only once the work has taken a few seconds.
"""

Steps: TypeAlias = Generator[float, None, T]
"""A generator that yields the share done (0 to 1) after each short step, and returns a result."""

_BAR_DELAY_SECONDS = 2.0


class _Bar(tqdm):
    monitor_interval = 0  # tqdm's monitor is a thread that would outlive the work.


def track(steps: Iterable[T], total: int, label: str, progress: Progress) -> Iterator[T]:
    """Yield the steps, and report each as done once the caller asks for the next."""
    if callable(progress):
        for done, step in enumerate(steps, 1):
            yield step
            progress(done, total)
    elif progress is False or (progress is None and total < 2):
        yield from steps
    else:
        # Notebooks paint stderr red.
        stream = sys.stdout if "ipykernel" in sys.modules else sys.stderr
        delay = 0 if progress else _BAR_DELAY_SECONDS
        with _Bar(total=total, desc=label, delay=delay, file=stream, leave=False) as bar:
            for step in steps:
                yield step
                bar.update()


def finish(steps: Steps[T]) -> T:
    """Run stepwise work to its end, and return its result."""
    with closing(steps):
        while True:
            try:
                next(steps)
            except StopIteration as done:
                return done.value


def finish_with_progress(steps: Steps[T], label: str, progress: Progress) -> T:
    """Do as `finish`, and report each hundredth of the work as `track` does."""
    hundredths, n_reported = track(range(100), 100, label, progress), 0

    def report(share: float) -> float:
        nonlocal n_reported
        # `track` counts a step as done when the next one is asked for.
        while n_reported <= 100 * share:
            next(hundredths, None)
            n_reported += 1
        return share

    return finish(relay(steps, report))


def relay(steps: Steps[T], convert: Callable[[float], U]) -> Generator[U, None, T]:
    """Run stepwise work inside another generator, yielding ``convert(share done)`` each step."""
    with closing(steps):
        while True:
            try:
                share = next(steps)
            except StopIteration as done:
                return done.value
            yield convert(share)


def stage(steps: Steps[T], start: float, end: float) -> Steps[T]:
    """Run stepwise work as one stage of longer work, whose progress goes from start to end."""
    return relay(steps, lambda share: start + share * (end - start))
