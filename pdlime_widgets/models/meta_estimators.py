"""Takes apart the estimators that combine others: folds, votes, calibration, target transforms.

Each becomes a `ModelPart` with inner parts, and a function that joins their links. To put another
combination of models on the fast path, add a case to `take_apart`. A hard vote and stacking stay
off it, because their outputs are not continuous or known functions of the inner scores.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pdlime_widgets.fastpath import links
from pdlime_widgets.fastpath.elementwise import elementwise_operations
from pdlime_widgets.fastpath.links import BinaryCalibration, Link, MeanLink, TransformedLink
from pdlime_widgets.fastpath.pipeline import (
    ONE_TO_ONE,
    active_steps,
    is_pipeline,
    scaling_formula,
    stock_name,
)
from pdlime_widgets.fastpath.trees.forest import Unreadable
from pdlime_widgets.models.libraries.estimators import is_fitted
from pdlime_widgets.models.libraries.folds import Folds
from pdlime_widgets.models.libraries.wrappers import contents

_MAX_ISOTONIC_ERROR = 1e-2
"""The limit on an isotonic step's slope × a score's tolerance, which is 100 times its rounding."""


class ModelPart(NamedTuple):
    """An estimator, with all the transformers in front of it and the estimators inside it."""

    steps: list[Any]
    estimator: Any
    raw: bool  # Whether its margin is wanted, and not its prediction
    inner: Sequence["ModelPart"] = ()  # Empty for a tree ensemble or a linear model
    join: Callable[[list[Link]], Link] | None = None  # Makes its link from the inner parts' links
    settings: Any = None  # Whatever else `join` depends on, which is pickled for the fingerprint

    def walk(self) -> Iterator["ModelPart"]:
        """Yield this part, and every part inside it."""
        yield self
        for part in self.inner:
            yield from part.walk()

    def build_link(self, link_of: Callable[["ModelPart"], Link]) -> Link:
        """Return this part's link. ``link_of`` is called on each innermost part, in order."""
        if self.join is None:
            return link_of(self)
        return self.join([part.build_link(link_of) for part in self.inner])


def take_apart(model: Any, raw: bool, outer_steps: Sequence[Any] = ()) -> ModelPart:
    """Return a model as a tree of parts, or raise Unreadable."""
    if isinstance(model, Folds):
        return ModelPart([], model, raw, [take_apart(each, raw) for each in model.models], MeanLink)
    transformers, last = _split_pipeline(model)
    if not is_fitted(last):
        raise Unreadable(f"the {type(last).__name__} is not fitted")
    steps = [*outer_steps, *transformers]
    make_part = partial(ModelPart, steps, last, raw)
    match stock_name(last):
        case "VotingClassifier" if last.voting != "soft":
            raise Unreadable("a hard vote counts its members' decisions")
        case "VotingClassifier" | "VotingRegressor":
            all_weights = [1] * len(last.estimators) if last.weights is None else last.weights
            pairs = zip(all_weights, last.estimators, strict=True)
            weights = [float(weight) for weight, (_, voter) in pairs if voter != "drop"]
            inner = [take_apart(voter, False, steps) for voter in last.estimators_]
            return make_part(inner, partial(MeanLink, weights=weights), weights)
        case "CalibratedClassifierCV":
            folds = [_calibrated_fold(fold, steps) for fold in last.calibrated_classifiers_]
            return make_part(folds, MeanLink)
        case "TransformedTargetRegressor":
            inner, transformer = [take_apart(last.regressor_, False, steps)], last.transformer_
            join = partial(_inverse_transform_link, transformer)
            return make_part(inner, join, _inverse_transform_settings(transformer))
    return make_part()


def _split_pipeline(model: Any) -> tuple[list[Any], Any]:
    """Return the transformers that X goes through, and the estimator at their end.

    Unlike `steps_of`, this looks only inside unmodified wrappers, whose behavior is known.
    """
    if inside := contents(model):
        steps, last = _split_pipeline(inside[1])
        return [*inside[0], *steps], last
    name = stock_name(model) or ""
    if name == "FrozenEstimator":
        return _split_pipeline(model.estimator)
    if name.endswith("SearchCV") and hasattr(model, "best_estimator_"):
        return _split_pipeline(model.best_estimator_)
    # A threshold changes only the decision, and not the outputs.
    if name in ("FixedThresholdClassifier", "TunedThresholdClassifierCV"):
        return _split_pipeline(getattr(model, "estimator_", model.estimator))
    if not is_pipeline(model):
        return [], model
    steps, last = _split_pipeline(model.steps[-1][1])
    return active_steps(model, model.steps[:-1]) + steps, last


def _calibrated_fold(fold: Any, steps: list[Any]) -> ModelPart:
    """Take apart one classifier of a CalibratedClassifierCV, with its calibrators."""
    if len(fold.estimator.classes_) != len(fold.classes):
        raise Unreadable("a fold of the calibration lacks a class")
    raw = hasattr(fold.estimator, "decision_function")  # scikit-learn prefers to calibrate that.
    join = partial(_calibration_link, fold.method, fold.calibrators, raw, len(fold.classes))
    inner = [take_apart(fold.estimator, raw, steps)]
    return ModelPart(steps, fold, False, inner, join, (fold.method, fold.calibrators))


def _calibration_link(
    method: str, calibrators: list[Any], raw: bool, n_classes: int, inner: list[Link]
) -> Link:
    (link,) = inner
    if method == "temperature":
        if not raw:
            raise Unreadable(
                "temperature scaling takes logarithms of probabilities, which may be 0"
            )
        return TransformedLink(link, partial(_temperature_scale, float(calibrators[0].beta_)))
    functions: list[links.InverseLink]
    if method == "sigmoid":
        functions = [partial(_platt_scale, float(one.a_), float(one.b_)) for one in calibrators]
    elif method == "isotonic":
        functions = [_isotonic_function(one, link.tolerance) for one in calibrators]
    else:
        raise Unreadable(f"the calibration method {method!r} is not known")
    if n_classes == 2:
        return BinaryCalibration(link, functions[0])
    return TransformedLink(link, partial(_calibrate_each_class, functions))


def _temperature_scale(beta: float, scores: np.ndarray) -> np.ndarray:
    return links.softmax(beta * scores)


def _platt_scale(a: float, b: float, scores: np.ndarray) -> np.ndarray:
    """Return 1 / (1 + exp(a × score + b)), computed in place."""
    scores *= a
    scores += b
    return links.logistic(scores, -1.0)


def _isotonic_function(calibrator: Any, tolerance: float) -> links.InverseLink:
    x, y = calibrator.X_thresholds_.astype(float), calibrator.y_thresholds_.astype(float)
    if (np.abs(np.diff(y) / np.diff(x) * x[1:]) * tolerance > _MAX_ISOTONIC_ERROR).any():
        raise Unreadable("an isotonic step is so steep that the score's rounding would show")
    interpolate: Any = partial(np.interp, xp=x, fp=y)
    return interpolate


def _calibrate_each_class(functions: list[links.InverseLink], scores: np.ndarray) -> np.ndarray:
    pairs = zip(functions, scores, strict=True)
    return links.normalized(np.stack([calibrate(score) for calibrate, score in pairs]))


def _inverse_transform_settings(transformer: Any) -> Any:
    """Return what a target transform's inverse depends on. Raise unless it is elementwise."""
    name = stock_name(transformer)
    if name in ONE_TO_ONE:
        return transformer
    if name == "FunctionTransformer":
        function = transformer.inverse_func or links.identity
        if (operations := elementwise_operations(function, transformer.inv_kw_args)) is not None:
            return operations
    raise Unreadable("the target's inverse transform is not known to treat each row alone")


def _inverse_transform_link(transformer: Any, inner: list[Link]) -> Link:
    (link,) = inner
    if formula := scaling_formula(transformer):
        a, b, c, d = (np.ravel(part).astype(float) for part in np.broadcast_arrays(*formula))
        return TransformedLink(link, partial(_rescale, b / c, a - d * b / c), b / c)
    if stock_name(transformer) != "FunctionTransformer":
        return TransformedLink(link, partial(_inverse_transform, transformer))
    if transformer.inverse_func is None:
        return link
    options = transformer.inv_kw_args or {}
    return TransformedLink(link, partial(transformer.inverse_func, **options))


def _rescale(scales: np.ndarray, shifts: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    return (outputs.T * scales + shifts).T


def _inverse_transform(transformer: Any, outputs: np.ndarray) -> np.ndarray:
    columns = transformer.inverse_transform(outputs.reshape(len(outputs), -1).T)
    return np.asarray(columns).T.reshape(outputs.shape)
