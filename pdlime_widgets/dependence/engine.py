"""The partial dependence engine: it reads the user's arguments, and asks a `Study`."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.options import is_listlike
from pdlime_widgets.core.progress import Progress
from pdlime_widgets.core.subject import Subject
from pdlime_widgets.dependence import answers
from pdlime_widgets.dependence.interactions import rank_interactions
from pdlime_widgets.dependence.plan import importance
from pdlime_widgets.dependence.predictor import Setting
from pdlime_widgets.dependence.study import Study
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
        subject = Subject(
            model,
            X,
            response=response,
            class_names=class_names,
            feature_names=feature_names,
            categorical=categorical,
            batch_size=batch_size,
            random_state=random_state,
        )
        route = Route(subject, method)
        subject.check(y, proven=route.proves_classifier())
        self._table = subject.table
        self._study = Study.of(
            subject,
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
        j = self._table.position(feature)
        movers = self._study.movers(j, move_with)
        return answers.curve(self._scored(), j, grid=grid, ice=ice, movers=movers)

    def curves(
        self, features: Any = None, *, grids: Mapping[Any, Any] | None = None, ice: bool = False
    ) -> dict[Any, Curve]:
        """Return a curve for each feature (by default all). ``grids`` maps feature → values."""
        table = self._table
        columns = range(table.n_columns) if features is None else table.positions(features)
        asked = self._grids_by_column(grids)
        found = answers.curves(self._scored(), {j: asked.get(j) for j in columns}, ice=ice)
        return {curve.feature: curve for curve in found}

    def at(self, feature: Any, value: Any) -> float:
        """Return the partial dependence at exactly this value. None asks for a gap."""
        j = self._table.position(feature)
        column = self._table.column(j)
        setting = Setting({j: column.array([column.check(value)])})
        with self._study.sweeping() as sweep:
            return float(sweep.run([setting])[0].tally.mean[0])

    def surface(self, a: Any, b: Any, *, grids: Any = None) -> Surface:
        """Return the partial dependence on two features, by default at up to 30 × 30 points.

        ``grids`` is a pair of lists of values, or maps feature → values.
        """
        pair = self._table.position(a), self._table.position(b)
        if pair[0] == pair[1]:
            raise InputError(f"A surface needs two different features, but both are {a!r}.")
        if is_listlike(grids):
            if len(grids := list(grids)) != 2:
                raise InputError("grids must be two lists of values, one for each feature.")
            grids = {a: grids[0], b: grids[1]}
        return answers.surface(self._scored(), *pair, self._grids_by_column(grids))

    def ale(self, feature: Any) -> Curve:
        """Return the accumulated local effects of one feature, centred on zero.

        Rows move only to nearby values, so related features make no unrealistic rows.
        """
        return answers.ale(self._scored(), self._table.position(feature))

    def importance(self) -> pd.DataFrame:
        """Return each ``feature`` with its ``importance``, largest first.

        Importance is the standard deviation of the feature's curve over the real rows.
        """
        curves = answers.curves(
            self._study, dict.fromkeys(range(self._table.n_columns)), quiet=True
        )
        frame = pd.DataFrame(
            {"feature": self._table.features, "importance": list(map(importance, curves))}
        )
        return frame.sort_values("importance", ascending=False, kind="stable", ignore_index=True)

    def interactions(self) -> pd.DataFrame:
        """Return pairs ``a``, ``b`` with their ``strength`` and ``h2``, strongest first.

        ``strength`` is the RMS of what the pair's own effects leave of their joint effect, in the
        prediction's units; ``h2`` is Friedman's H², its share of the joint effect's variance.
        ``attrs["note"]`` says how rows were sampled and wide tables screened.
        """
        return rank_interactions(self._study)

    def _scored(self) -> Study:
        """Return the study, with any notice of a weak model true of the model as it is now."""
        self._study.subject.rescore()
        return self._study

    def _grids_by_column(self, grids: Any) -> dict[int, Any]:
        if grids is not None and not isinstance(grids, Mapping):
            raise InputError(
                "grids must map each feature to its values, such as {'age': [20, 40]}."
            )
        return {self._table.position(feature): grid for feature, grid in (grids or {}).items()}
