"""imbalanced-learn. Once fitted, its balanced forest is like scikit-learn's random forest."""

from typing import Any

from pdlime_widgets.fastpath.pipeline import stock_name
from pdlime_widgets.models.libraries.base import Library, Reader
from pdlime_widgets.models.libraries.scikit_learn import FOREST_READER


def _find_reader(model: Any) -> Reader | None:
    is_forest = stock_name(model, "imblearn") == "BalancedRandomForestClassifier"
    return FOREST_READER if is_forest else None


LIBRARY = Library("imblearn", find_reader=_find_reader)
