"""One reader for each library. None imports its library, so none needs it installed."""

from typing import Any

from pdlime_widgets.trees.forest import Unreadable
from pdlime_widgets.trees.pipeline import stock_name
from pdlime_widgets.trees.readers import lightgbm, scikit_learn, xgboost
from pdlime_widgets.trees.readers.base import Reader

__all__ = ["Reader", "find_reader"]

_READERS = {
    "sklearn": scikit_learn.READERS,
    "xgboost": xgboost.READERS,
    "lightgbm": lightgbm.READERS,
}


def find_reader(estimator: Any) -> Reader:
    for package, readers in _READERS.items():
        if reader := readers.get(stock_name(estimator, package) or ""):
            return reader
    name = getattr(estimator, "__name__", type(estimator).__name__)
    raise Unreadable(f"{name} is not an unmodified tree model of scikit-learn, XGBoost or LightGBM")
