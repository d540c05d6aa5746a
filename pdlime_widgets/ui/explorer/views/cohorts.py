"""The Cohorts view, which answers one question: for whom does the model differ, and why?"""

from pdlime_widgets.ui.blocks import Pane, Toolbar
from pdlime_widgets.ui.explorer.views.base import SinglePaneView


class CohortsView(SinglePaneView):
    name, title = "cohorts", "Cohorts"

    def draw(self) -> Pane:
        return [Toolbar(title="For whom does the model differ, and why?")]
