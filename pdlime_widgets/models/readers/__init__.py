"""One reader for each library. None imports its library before it has a model of it."""

from typing import Any

from pdlime_widgets.models.readers import catboost, lightgbm, scikit_learn, xgboost
from pdlime_widgets.models.readers.base import Reader, stock_name

__all__ = ["Reader", "find_reader"]

_READERS = {
    "sklearn": scikit_learn.READERS,
    "imblearn": scikit_learn.BALANCED_READERS,
    "catboost": catboost.READERS,
    "xgboost": xgboost.READERS,
    "lightgbm": lightgbm.READERS,
}


def find_reader(estimator: Any) -> Reader[Any] | None:
    for package, readers in _READERS.items():
        if reader := readers.get(stock_name(estimator, package) or ""):
            return reader
    return None
