"""The tabs of the Explorer's feature list and of its lower pane.

To add one, write a subclass of `base.Tab` and list it in `TABS`. The screen, the report and the
pictures then show it with no other change.
"""

from pdlime_widgets.ui.explorer.tabs.base import Tab
from pdlime_widgets.ui.explorer.tabs.features import CurvesTab, DifferencesTab, PairsTab
from pdlime_widgets.ui.explorer.tabs.findings import FindingsTab, WeakSpotsTab
from pdlime_widgets.ui.explorer.tabs.rows import MapTab, RowsTab
from pdlime_widgets.ui.explorer.tabs.weights import BeeswarmTab, ImportanceTab, TypicalRowsTab

TABS: list[type[Tab]] = [
    CurvesTab,
    DifferencesTab,
    FindingsTab,
    ImportanceTab,
    PairsTab,
    TypicalRowsTab,
    RowsTab,
    MapTab,
    BeeswarmTab,
    WeakSpotsTab,
]
"""Every tab, in the order of the screen. Each pane opens on its first one."""
