"""Progress of long work: a bar that reads the same in notebooks and terminals, or short steps."""

import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from typing import TypeAlias, TypeVar

from tqdm import tqdm

T = TypeVar("T")
U = TypeVar("U")

Progress = bool | Callable[[int, int], object] | None
"""None shows a bar once work has taken a while; a function is told (done, total)."""

Steps: TypeAlias = Generator[float, None, T]
"""Work that yields its share done (0 to 1) after each short step, and returns its result."""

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


def finish(steps: Steps[T]) -> T:
    """Take all the remaining steps, and return the result."""
    with closing(steps):
        while True:
            try:
                next(steps)
            except StopIteration as done:
                return done.value


def relay(steps: Steps[T], convert: Callable[[float], U]) -> Generator[U, None, T]:
    """Take the steps as part of other work, which yields ``convert(share done)`` after each."""
    with closing(steps):
        while True:
            try:
                share = next(steps)
            except StopIteration as done:
                return done.value
            yield convert(share)


def stage(steps: Steps[T], start: float, end: float) -> Steps[T]:
    """Take the steps as the part of longer work that runs from one share done to another."""
    return relay(steps, lambda share: start + share * (end - start))
