"""Slow extras, worked out a step at a time between the user's actions, on the user's thread."""

from collections.abc import Callable, Generator, Iterable
from typing import Generic, TypeVar

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.progress import Steps, relay
from pdlime_widgets.ui import blocks
from pdlime_widgets.ui.blocks import Block

T = TypeVar("T")

Work = Generator[tuple[float, T], None, None]
"""Yields its share done, and what is known so far, after each step."""


class Job(Generic[T]):
    """``start`` gets what is known so far, as a job that has failed must begin again."""

    def __init__(self, label: str, start: Callable[[T], Work[T]], value: T) -> None:
        # A job with no label shows neither its progress nor its failure.
        self.label, self.value = label, value
        self.share, self.done, self.stopped, self.error = 0.0, False, False, ""
        self._start = start
        self._steps: Work[T] | None = None

    @property
    def is_waiting(self) -> bool:
        return not self.done and not self.stopped

    @property
    def seen(self) -> tuple[object, ...]:
        """What a screen follows: it is drawn again at each tenth, and not at each step."""
        return self, round(self.share, 1), self.done, self.stopped

    def step(self) -> None:
        self._steps = self._steps or self._start(self.value)
        try:
            self.share, self.value = next(self._steps)
        except StopIteration:
            self.done = True
        except BaseException as error:
            self._steps, self.stopped = None, True
            self.error = in_words(error) if isinstance(error, Exception) else ""
            raise

    def finish(self, progress: object = None) -> T:
        """Take the remaining steps now, as the result is needed."""
        while not self.done:
            self.step()
            if callable(progress):
                progress(self.share, 1)
        return self.value

    def pause(self, stopped: bool) -> None:
        self.stopped, self.error = stopped, ""


def of_steps(label: str, steps: Callable[[], Steps[T]]) -> Job[T | None]:
    """Return a job that knows nothing until its end."""

    def work(_: T | None) -> Work[T | None]:
        result = yield from relay(steps(), lambda share: (share, None))
        yield 1.0, result

    return Job(label, work, None)


def progress_blocks(action: str, jobs: Iterable[Job]) -> list[Block | None]:
    """Return the first unfinished job's progress and failure. ``action`` stops or resumes."""
    job = next((job for job in jobs if not job.done), None)
    if job is None:
        return [None, None]
    button = blocks.button(action, "Resume" if job.stopped else "Stop", not job.stopped)
    text = f"Stopped: {job.label.lower()}" if job.stopped else f"{job.label}…"
    return [
        blocks.sentence(job.error, "error") if job.error else None,
        {"kind": "progress", "text": text, "share": round(job.share, 1), "button": button},
    ]


def in_words(error: BaseException) -> str:
    """Return an error for the screen, where advice about code would not help."""
    if isinstance(error, KeyboardInterrupt):
        return "Interrupted. Nothing has changed."
    text = error.finding if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return text[:1000]
