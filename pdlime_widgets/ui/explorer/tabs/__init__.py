"""The tabs of the Explain view, which take the place of its feature list or of its curve.

To add one, write a subclass of `base.Tab` and list it in `TABS`. The screen, the report and the
pictures then show it with no other change.
"""

from pdlime_widgets.ui.explorer.tabs.base import Tab
from pdlime_widgets.ui.explorer.tabs.curve import CurveTab
from pdlime_widgets.ui.explorer.tabs.features import CurvesTab, DifferencesTab, PairsTab
from pdlime_widgets.ui.explorer.tabs.rows import MapTab
from pdlime_widgets.ui.explorer.tabs.weights import BeeswarmTab, TypicalRowsTab

TABS: list[type[Tab]] = [
    CurvesTab,
    DifferencesTab,
    PairsTab,
    TypicalRowsTab,
    CurveTab,
    MapTab,
    BeeswarmTab,
]
"""Every tab, in the order of the screen. Each pane opens on its first one."""
