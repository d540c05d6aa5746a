"""Recognizes several fitted models that are to act as one, such as those of a cross-validation."""

from dataclasses import dataclass, replace
from typing import Any

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.models.libraries.registry import library_of
from pdlime_widgets.models.libraries.wrappers import OnFirstColumns


@dataclass(frozen=True, eq=False)
class Folds:
    """One or more models, whose mean is explained."""

    models: tuple[Any, ...]


def is_cross_validation(model: Any) -> bool:
    """Return whether this is a dict from scikit-learn's ``cross_validate`` or LightGBM's ``cv``."""
    return isinstance(model, dict) and not {"estimator", "fit_time", "cvbooster"}.isdisjoint(model)


def as_folds(model: Any) -> Folds | None:
    """Return the models that the user's ``model`` consists of, or None if it is a single one."""
    if isinstance(model, Folds):
        return model
    if isinstance(model, OnFirstColumns):
        inner = as_folds(model.model)
        return inner and Folds(tuple(replace(model, model=each) for each in inner.models))
    if is_cross_validation(model):
        if (model := model.get("estimator", model.get("cvbooster"))) is None:
            raise InputError(
                "This result of cross_validate holds no models. Run it again with "
                "return_estimator=True."
            )
    elif type(model) is dict:
        raise InputError(
            "model is a dict. To explain the mean of several models, pass them as a list; to see "
            "them side by side, use compare."
        )
    models = model if type(model) in (list, tuple) else library_of(model).folds(model)
    if models is None:
        return None
    if not len(models):
        raise InputError("The list of models is empty. Pass at least one fitted model.")
    if any(as_folds(each) for each in models):
        raise InputError("The list of models holds another list of models. Pass one flat list.")
    return Folds(tuple(models))
