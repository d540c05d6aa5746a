"""The Explain view: what drives the model, and why one row gets its prediction."""

from pdlime_widgets.analyses.comparison.compared_models import MOST_MODELS
from pdlime_widgets.ui.blocks import Screen
from pdlime_widgets.ui.explorer.views.base import TopView


class ExplainView(TopView):
    name, title, n_models = "explain", "Explain", range(1, MOST_MODELS + 1)

    def panes(self) -> Screen:
        return {}
