"""The Explorer's top-level views, each of which answers one question.

To add one, write a subclass of `base.TopView` and list it in `VIEWS`.
"""

from pdlime_widgets.ui.explorer.views.base import TopView
from pdlime_widgets.ui.explorer.views.check import CheckView
from pdlime_widgets.ui.explorer.views.cohorts import CohortsView
from pdlime_widgets.ui.explorer.views.explain import ExplainView

VIEWS: list[type[TopView]] = [ExplainView, CheckView, CohortsView]
"""Every view, in the order of the header. The Explorer opens on the first."""
