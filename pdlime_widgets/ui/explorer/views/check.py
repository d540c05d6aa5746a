"""The Check view, which answers one question: can the model be trusted?"""

from pdlime_widgets.ui.blocks import Pane, Toolbar
from pdlime_widgets.ui.explorer.views.base import SinglePaneView


class CheckView(SinglePaneView):
    name, title = "check", "Check"

    def draw(self) -> Pane:
        return [Toolbar(title="Can the model be trusted?")]
