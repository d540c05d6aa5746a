"""Live notebook widgets for partial dependence, LIME and Shapley values.

`explore` opens one screen on a fitted model. The engines (`PartialDependence`, `TabularLime`,
`TextLime`, `ImageLime`, `Counterfactuals`, `Cohorts` and `Comparison`) give the same results in
a script.

>>> import pdlime_widgets as pw
>>> pw.explore(model, X, y)  # doctest: +SKIP
"""

import importlib
from typing import TYPE_CHECKING, Any

from pdlime_widgets import datasets
from pdlime_widgets.charts import display as _display  # noqa: F401  # Lets results draw themselves.
from pdlime_widgets.charts.grid import plot
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.notices import Notice
from pdlime_widgets.core.version import __version__
from pdlime_widgets.engines.cohorts import Cohorts
from pdlime_widgets.engines.comparison import Comparison
from pdlime_widgets.engines.counterfactuals import Counterfactuals
from pdlime_widgets.engines.image_lime import ImageLime
from pdlime_widgets.engines.partial_dependence import PartialDependence
from pdlime_widgets.engines.tabular_lime import TabularLime
from pdlime_widgets.engines.text_lime import TextLime
from pdlime_widgets.results.counterfactuals import CounterfactualSet, CounterfactualSummary
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.curve_set import CurveSet
from pdlime_widgets.results.explanation import Explanation
from pdlime_widgets.results.gap import Gap
from pdlime_widgets.results.observed import Observed
from pdlime_widgets.results.pick import Pick
from pdlime_widgets.results.summary import Summary
from pdlime_widgets.results.surface import Surface

if TYPE_CHECKING:
    from pdlime_widgets.report.document import save_report
    from pdlime_widgets.widgets.dependence import PDWidget
    from pdlime_widgets.widgets.explorer import Explorer, compare, explore
    from pdlime_widgets.widgets.lime import ImageLimeWidget, LimeWidget, TextLimeWidget

__all__ = [
    "Cohorts",
    "Comparison",
    "CounterfactualSet",
    "CounterfactualSummary",
    "Counterfactuals",
    "Curve",
    "CurveSet",
    "Explanation",
    "Explorer",
    "Gap",
    "ImageLime",
    "ImageLimeWidget",
    "InputError",
    "LimeWidget",
    "Notice",
    "Observed",
    "PDWidget",
    "PartialDependence",
    "Pick",
    "Summary",
    "Surface",
    "TabularLime",
    "TextLime",
    "TextLimeWidget",
    "__version__",
    "compare",
    "datasets",
    "explore",
    "plot",
    "save_report",
]

# The engines do not need Jupyter, so these names are imported from their modules on first use.
_LAZY = {
    "Explorer": "widgets.explorer",
    "ImageLimeWidget": "widgets.lime",
    "LimeWidget": "widgets.lime",
    "PDWidget": "widgets.dependence",
    "TextLimeWidget": "widgets.lime",
    "compare": "widgets.explorer",
    "explore": "widgets.explorer",
    "save_report": "report.document",
}


def __getattr__(name: str) -> Any:
    if name == "lessons":
        return importlib.import_module(f"{__name__}.lessons")
    if name in _LAZY:
        return getattr(importlib.import_module(f"{__name__}.{_LAZY[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, "lessons"])
