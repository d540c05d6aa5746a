"""What the Explorer's views and tabs have in common: settings, actions and background jobs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

from pdlime_widgets.core.progress import Progress, Steps
from pdlime_widgets.data.conditions import Rule
from pdlime_widgets.ui.explorer.state import ExplorerState
from pdlime_widgets.ui.jobs import Job, job_of_steps
from pdlime_widgets.ui.topics import Topic
from pdlime_widgets.ui.view import Actions, Cache, Changes

T = TypeVar("T")
C = TypeVar("C", bound="Component")


@dataclass(frozen=True)
class Component:
    """One analysis in the Explorer. A new object is made for each state, so it stores nothing."""

    name: ClassVar[str]  # Its value in the widget's `settings`.
    title: ClassVar[str]
    n_models: ClassVar[range] = range(1, 2)  # It is offered when the Explorer has this many models.
    # The defaults of its own settings, whose current values are in `state.choices`.
    settings: ClassVar[Mapping[str, Any]] = {}

    state: ExplorerState
    cache: Cache  # Keeps its jobs from one state to the next.
    # Pass each result through this before drawing it. In a report, it pools rare levels, and
    # returns None for a result along an identifier.
    redact: Callable[[Any], Any]
    report_progress: Progress  # Hears of the progress of any work that an action has to wait for.

    def checked_settings(self, changes: Changes) -> Changes:
        """Return the new values of any of its own settings, or raise an `InputError`.

        It is called at every change. ``state`` has all the other changes already, but its
        ``choices`` are still the old ones.
        """
        return {}

    def inputs(self) -> tuple[Any, ...]:
        """Return what it is drawn from, besides its jobs and its own settings.

        It is redrawn only when one of these changes, so naming less than the whole state keeps the
        slider quick.
        """
        return (self.state,)

    def jobs(self) -> Sequence[Job]:
        """Return the background jobs whose results it shows. See `job`."""
        return ()

    def actions(self) -> Actions:
        """Return the actions that only it sends."""
        return {}

    def report_topics(self) -> list[Topic]:
        """Return its sections of a report, with its jobs finished. It need not be open."""
        return []

    def quoted_rules(self) -> list[Rule]:
        """Return the rules that its sentences quote, whose rare levels a report must hide."""
        return []

    @property
    def shown_title(self) -> str:
        return self.title

    def every_input(self) -> tuple[Any, ...]:
        """Return a value that changes whenever it has to be redrawn."""
        choices = tuple(self.state.choices[name] for name in self.settings)
        return self.name, self.inputs(), choices, *(job.status for job in self.jobs())

    def job(
        self, label: str, inputs: Sequence[Any], steps: Callable[[], Steps[T]]
    ) -> Job[T | None]:
        """Return the job that has this label. It starts anew after a refit or a change of input."""
        inputs = (self.state.curves.version, *inputs)
        return self.cache.get(label, inputs, lambda: job_of_steps(label, steps))

    def finish_jobs(self) -> None:
        for job in self.jobs():
            job.finish(self.report_progress)

    def other(self, cls: type[C]) -> C:
        """Return another component for the same state."""
        return cls(self.state, self.cache, self.redact, self.report_progress)
