"""The list of model libraries. To add one, write a module with a `Library`, and list it here."""

from functools import lru_cache
from typing import Any

from pdlime_widgets.models.libraries import (
    catboost,
    flaml,
    imbalanced_learn,
    keras,
    lightgbm,
    mlflow,
    scikit_learn,
    scikit_survival,
    statsmodels,
    torch,
    transformers,
    xgboost,
)
from pdlime_widgets.models.libraries.base import Library, packages

LIBRARIES = (
    xgboost.LIBRARY,
    lightgbm.LIBRARY,
    catboost.LIBRARY,
    statsmodels.LIBRARY,
    torch.LIBRARY,
    keras.LIBRARY,
    transformers.LIBRARY,
    mlflow.LIBRARY,
    flaml.LIBRARY,
    scikit_survival.LIBRARY,
    imbalanced_learn.LIBRARY,
    scikit_learn.LIBRARY,  # Last, because many other libraries' classes inherit from its own.
)

_UNKNOWN = Library(package="")


@lru_cache(maxsize=256)  # Every engine call asks this about each step of a Pipeline.
def _libraries_of_class(cls: type) -> tuple[Library, ...]:
    sources = packages(cls)
    return tuple(library for library in LIBRARIES if library.package in sources)


def libraries_of(model: Any) -> tuple[Library, ...]:
    """Return the libraries that a model's class inherits from."""
    cls: Any = type(model)
    return _libraries_of_class(cls)


def library_of(model: Any) -> Library:
    """Return a model's library. For a model of no listed library, every field has its default."""
    return next(iter(libraries_of(model)), _UNKNOWN)


def comparable_name(column: Any) -> str:
    """Return a column's name in a form that is equal in X and in any library's record of it."""
    name = str(column)
    for library in LIBRARIES:
        name = library.stored_name(name)
    return name
