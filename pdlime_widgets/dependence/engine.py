"""The partial dependence engine: it reads the user's arguments for `partial_dependence.py`."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.features import Feature
from pdlime_widgets.core.model_data import ModelData
from pdlime_widgets.core.options import is_listlike
from pdlime_widgets.core.progress import Progress
from pdlime_widgets.dependence import partial_dependence
from pdlime_widgets.dependence.context import PDContext
from pdlime_widgets.dependence.interactions import rank_interactions
from pdlime_widgets.dependence.overview import importance
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.surface import Surface
from pdlime_widgets.trees import Route


class PartialDependence:
    """How a model's average prediction changes when one or two features are fixed.

    Parameters
    ----------
    model : fitted estimator, Pipeline, or function from a batch of rows to numbers
    X : pandas or Polars frame, array or sparse matrix of shape (rows, columns)
        Exactly as the model takes it. It is never changed.
    sample_weight : array of shape (rows,), optional
        Whole weights act as repeated rows.
    max_rows : int, optional
        Average over a random sample of this many rows. Grids still come from all of X.
    y : array of shape (rows,), optional
        The true labels, with which a weak model earns a notice.
    target : class label or output position, optional
        By default the second class of two, and else the first.
    response : {"auto", "raw"}
        The probability where there is one; or the decision function or margin.
    method : {"auto", "model", "trees"}
        Read the trees where that is exact; always call the model; or read the trees or raise.
    categorical : list of features, optional
        Number columns to treat as categories.
    feature_names, class_names : list of str, optional
        Names for X's columns and the model's classes, in their order.
    batch_size : int, optional
        The most rows in one model call.
    n_jobs : int, optional
        Workers, as in joblib.
    progress : bool, optional
        Always or never show a progress bar. By default one appears after two seconds.
    random_state : int
    """

    def __init__(
        self,
        model: Any,
        X: Any,
        *,
        sample_weight: Any = None,
        max_rows: int | None = None,
        y: Any = None,
        target: Any = None,
        response: str = "auto",
        method: str = "auto",
        categorical: Any = None,
        feature_names: Sequence[str] | None = None,
        class_names: Sequence[str] | None = None,
        batch_size: int | None = None,
        n_jobs: int | None = None,
        progress: Progress = None,
        random_state: Any = 0,
    ) -> None:
        data = ModelData(
            model,
            X,
            response=response,
            class_names=class_names,
            feature_names=feature_names,
            categorical=categorical,
            batch_size=batch_size,
            random_state=random_state,
        )
        route = Route(data, method)
        data.check(y, proven=route.proves_classifier())
        self.context = PDContext.of(
            data,
            route,
            sample_weight=sample_weight,
            max_rows=max_rows,
            target=target,
            n_jobs=n_jobs,
            progress=progress,
        )

    def curve(
        self, feature: Any, *, grid: Any = None, ice: bool = False, move_with: Any = None
    ) -> Curve:
        """Return the partial dependence on one feature.

        Parameters
        ----------
        feature : column name, or position where X has no names
        grid : list of values, or a number of points, optional
            By default every distinct value, or 50 points over the middle 99% of them.
        ice : bool
            Whether to keep each row's own curve.
        move_with : "auto" or list of features, optional
            Shift these along their fitted relation to the feature. "auto" takes those strongly
            related to it.
        """
        found = self.context.table.feature(feature)
        movers = self.context.movers(found, move_with)
        return partial_dependence.curve(self._current(), found, grid=grid, ice=ice, movers=movers)

    def curves(
        self, features: Any = None, *, grids: Mapping[Any, Any] | None = None, ice: bool = False
    ) -> dict[Any, Curve]:
        """Return a curve for each feature (by default all). ``grids`` maps feature → values."""
        table = self.context.table
        columns = range(table.n_columns) if features is None else table.positions(features)
        asked = self._grids_by_feature(grids)
        chosen = {feature: asked.get(feature) for feature in map(table.feature_at, columns)}
        found = partial_dependence.curves(self._current(), chosen, ice=ice)
        return {curve.feature: curve for curve in found}

    def at(self, feature: Any, value: Any) -> float:
        """Return the partial dependence at exactly this value. None asks for a missing one."""
        found = self.context.table.feature(feature)
        return partial_dependence.at(self._current(scored=False), found, value)

    def surface(self, a: Any, b: Any, *, grids: Any = None) -> Surface:
        """Return the partial dependence on two features, by default at up to 30 × 30 points.

        ``grids`` is a pair of lists of values, or maps feature → values.
        """
        pair = self.context.table.feature(a), self.context.table.feature(b)
        if pair[0] == pair[1]:
            raise InputError(f"A surface needs two different features, but both are {a!r}.")
        if is_listlike(grids):
            if len(grids := list(grids)) != 2:
                raise InputError("grids must be two lists of values, one for each feature.")
            grids = {a: grids[0], b: grids[1]}
        return partial_dependence.surface(self._current(), *pair, self._grids_by_feature(grids))

    def ale(self, feature: Any) -> Curve:
        """Return the accumulated local effects of one feature, centred on zero.

        Rows move only to nearby values, so related features make no unrealistic rows.
        """
        return partial_dependence.ale(self._current(), self.context.table.feature(feature))

    def importance(self) -> pd.DataFrame:
        """Return each ``feature`` with its ``importance``, largest first.

        Importance is the standard deviation of the feature's curve over the real rows.
        """
        context, table = self._current(scored=False), self.context.table
        curves = partial_dependence.curves(context, dict.fromkeys(table.features), quiet=True)
        frame = pd.DataFrame({"feature": table.keys, "importance": list(map(importance, curves))})
        return frame.sort_values("importance", ascending=False, kind="stable", ignore_index=True)

    def interactions(self) -> pd.DataFrame:
        """Return pairs ``a``, ``b`` with their ``strength`` and ``h2``, strongest first.

        ``strength`` is the RMS of what the pair's own effects leave of their joint effect, in the
        prediction's units; ``h2`` is Friedman's H², its share of the joint effect's variance.
        ``attrs["note"]`` says how rows were sampled and wide tables screened.
        """
        return rank_interactions(self._current(scored=False))

    def _current(self, *, scored: bool = True) -> PDContext:
        """Return the context, with its trees and any score true of the model as it is now."""
        self.context.data.revalidate(scored=scored)
        return self.context

    def _grids_by_feature(self, grids: Any) -> dict[Feature, Any]:
        if grids is not None and not isinstance(grids, Mapping):
            raise InputError(
                "grids must map each feature to its values, such as {'age': [20, 40]}."
            )
        return {self.context.table.feature(key): grid for key, grid in (grids or {}).items()}
