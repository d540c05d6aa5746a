"""Background jobs: slow computations that run in short steps between the user's actions.

There are no threads. While the page is idle it asks for more work, and `View.work` takes a few
steps. So a click never waits long, and the model is never called from two threads at once.
"""

from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any, Generic, TypeVar

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.progress import Steps, relay
from pdlime_widgets.ui.blocks import Pane, ProgressBar, Sentence
from pdlime_widgets.ui.controls import button
from pdlime_widgets.ui.parsing import as_flag

T = TypeVar("T")

PartialResults = Generator[tuple[float, T], None, None]
"""A computation that yields its share done, and its result so far, after each step."""


class Job(Generic[T]):
    """A computation that can be stepped, stopped and resumed.

    ``value`` is its result so far. ``start`` takes that and returns the steps, and it is called
    again if the job is resumed after a failure.
    """

    def __init__(self, label: str, start: Callable[[T], PartialResults[T]], value: T) -> None:
        self.label, self.value = label, value
        self.share, self.done, self.stopped, self.error = 0.0, False, False, ""
        self._start = start
        self._steps: PartialResults[T] | None = None

    @property
    def is_waiting(self) -> bool:
        return not self.done and not self.stopped

    @property
    def status(self) -> tuple[object, ...]:
        """A value that changes at each tenth of the work, which is how often a pane is redrawn."""
        return self, round(self.share, 1), self.done, self.stopped

    def step(self) -> None:
        """Take one step. If that fails, the job stops and keeps the error's message."""
        self._steps = self._steps or self._start(self.value)
        try:
            self.share, self.value = next(self._steps)
        except StopIteration:
            self.done = True
        except BaseException as error:
            self._steps, self.stopped = None, True
            self.error = describe_error(error) if isinstance(error, Exception) else ""
            raise

    def finish(self, progress: object = None) -> T:
        """Take all the remaining steps now, and return the result."""
        while not self.done:
            self.step()
            if callable(progress):
                progress(self.share, 1)
        return self.value

    def finish_as_stage(self, start: float, end: float) -> Iterator[float]:
        """Take the remaining steps as the part of another job from one share done to another."""
        while not self.done:
            self.step()
            yield start + self.share * (end - start)

    def pause(self, stopped: bool) -> None:
        """Stop the job, or with False resume it."""
        self.stopped, self.error = stopped, ""


def job_of_steps(label: str, steps: Callable[[], Steps[T]]) -> Job[T | None]:
    """Return a job whose value is None until its last step."""

    def start(_: T | None) -> PartialResults[T | None]:
        result = yield from relay(steps(), lambda share: (share, None))
        yield 1.0, result

    return Job(label, start, None)


def progress_blocks(action: str, jobs: Iterable[Job]) -> Pane:
    """Return the error and the progress bar of the first unfinished job.

    The bar's button sends ``action``, which `stop_or_resume` should answer.
    """
    job = next((job for job in jobs if not job.done), None)
    if job is None:
        return [None, None]
    stop = button(action, "Resume" if job.stopped else "Stop", not job.stopped)
    text = f"Stopped: {job.label.lower()}" if job.stopped else f"{job.label}…"
    error = Sentence(job.error, "error") if job.error else None
    return [error, ProgressBar(text, round(job.share, 1), stop)]


def stop_or_resume(jobs: Iterable[Job], sent: Any) -> dict[str, Any]:
    """Answer a progress bar's button. As an action, it makes no change to the state."""
    stopped = as_flag(sent)
    for job in jobs:
        job.pause(stopped)
    return {}


def describe_error(error: BaseException) -> str:
    """Return an error's message for the screen, without any advice about code."""
    if isinstance(error, KeyboardInterrupt):
        return "Interrupted. Nothing has changed."
    text = error.finding if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return text[:1000]
