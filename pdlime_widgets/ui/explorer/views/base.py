"""What a top-level view of the Explorer has to provide."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from pdlime_widgets.ui.blocks import Pane, Screen
from pdlime_widgets.ui.explorer.component import Component
from pdlime_widgets.ui.jobs import Job
from pdlime_widgets.ui.topics import Topic


class TopView(Component, ABC):
    """Everything under the header. Its `jobs` run while it is open, and get a progress bar."""

    @abstractmethod
    def panes(self) -> Screen:
        """Return its panes. Its jobs may be unfinished."""

    def early_jobs(self) -> Sequence[Job]:
        """Return the jobs that also run while another view is open, after that view's own."""
        return ()


class SinglePaneView(TopView):
    """A view that fills the one pane "body", and lays out its blocks itself."""

    @abstractmethod
    def draw(self) -> Pane:
        """Return what the view shows now. Its jobs may be unfinished."""

    def panes(self) -> Screen:
        return {"body": self.cache.get("body", self.every_input(), self.draw)}

    def report_topics(self) -> list[Topic]:
        self.finish_jobs()
        return [Topic(self.title, self.draw())]
