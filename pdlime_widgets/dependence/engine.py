"""The partial dependence engine."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.limits import ICE, SURFACE
from pdlime_widgets.core.notices import Notice
from pdlime_widgets.core.options import (
    check_optional_count,
    check_sample_weight,
    is_listlike,
)
from pdlime_widgets.core.parallel import check_n_jobs
from pdlime_widgets.core.progress import Progress, track
from pdlime_widgets.core.subject import Subject
from pdlime_widgets.core.table import sample_rows
from pdlime_widgets.dependence import diagnostics
from pdlime_widgets.dependence.ale import accumulated_local_effects, ale_grid
from pdlime_widgets.dependence.distribution import Distribution
from pdlime_widgets.dependence.following import follow
from pdlime_widgets.dependence.grids import make_grid
from pdlime_widgets.dependence.interactions import rank_interactions
from pdlime_widgets.dependence.plan import Plan, importance, plan_curve
from pdlime_widgets.dependence.sweep import Setting, Sweep, Swept
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.surface import Surface
from pdlime_widgets.trees import Route

_SURFACE_POINTS = 30
_MANY = 500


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
        self._subject = subject = Subject(
            model,
            X,
            response=response,
            class_names=class_names,
            feature_names=feature_names,
            categorical=categorical,
            batch_size=batch_size,
            random_state=random_state,
        )
        self._table = subject.table
        self._route = Route(subject, method)
        subject.check(y, proven=self._route.proves_classifier())
        subject.model.outputs.position(target)
        self._target = target
        self._n_jobs = check_n_jobs(n_jobs)
        self._progress = progress
        n_rows = self._table.n_rows
        max_rows = check_optional_count("max_rows", max_rows)
        self._weights = None
        candidates: int | np.ndarray = n_rows
        if sample_weight is not None:
            self._weights = _in_rows(check_sample_weight(sample_weight, n_rows))
            if max_rows is not None and max_rows < n_rows:
                candidates = np.flatnonzero(self._weights)
        self._rows = sample_rows(candidates, max_rows, subject.seed)
        self._row_notices = tuple(diagnostics.sampled_rows(len(self._rows), n_rows))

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
        return self._curves({j: grid}, ice, self._movers(j, move_with))[0]

    def curves(
        self, features: Any = None, *, grids: Mapping[Any, Any] | None = None, ice: bool = False
    ) -> dict[Any, Curve]:
        """Return a curve for each feature (by default all). ``grids`` maps feature → values."""
        table = self._table
        columns = range(table.n_columns) if features is None else table.positions(features)
        asked = self._grids_by_column(grids)
        found = self._curves({j: asked.get(j) for j in columns}, ice, [])
        return {curve.feature: curve for curve in found}

    def at(self, feature: Any, value: Any) -> float:
        """Return the partial dependence at exactly this value. None asks for a gap."""
        j = self._table.position(feature)
        column = self._table.column(j)
        setting = Setting({j: column.array([column.check(value)])})
        return float(self._sweep().run([setting])[0].tally.mean[0])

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
        asked = self._grids_by_column(grids)
        spreads = [self._distribution(j) for j in pair]
        values = [
            make_grid(
                spread, asked.get(j), 50 if spread.column.kind == "category" else _SURFACE_POINTS
            )
            for j, spread in zip(pair, spreads, strict=True)
        ]
        SURFACE.check(len(values[0]) * len(values[1]))
        supports = spreads[0].support(values[0]), spreads[1].support(values[1])
        empty = diagnostics.empty_cells([s.column for s in spreads], supports, self._weights)
        sweep = self._sweep()
        average = sweep.surface(pair[0], values[0], pair[1], values[1])
        notices = [*self._correlated(pair[0], pair), *self._correlated(pair[1], pair)]
        notices += diagnostics.empty_surface(empty)
        for j, spread, grid in zip(pair, spreads, values, strict=True):
            if j not in asked:
                notices += diagnostics.hidden_levels(spread, grid)
        return Surface(
            features=(self._table.features[pair[0]], self._table.features[pair[1]]),
            grids=(values[0], values[1]),
            average=average,
            _supports=supports,
            _empty=empty,
            **self._describe(sweep, average, notices),
        )

    def ale(self, feature: Any) -> Curve:
        """Return the accumulated local effects of one feature, centred on zero.

        Rows move only to nearby values, so related features make no unrealistic rows.
        """
        j = self._table.position(feature)
        spread, sweep = self._distribution(j), self._sweep()
        grid = ale_grid(spread)
        effect, stderr = accumulated_local_effects(sweep, j, grid, self._unit(sweep))
        support = spread.support(grid)
        notices = diagnostics.sparse(support) + diagnostics.hidden_levels(spread, grid)
        return Curve(
            feature=self._table.features[j],
            grid=grid,
            average=effect,
            stderr=stderr,
            ice=None,
            missing=None,
            _support=support,
            _accumulated=True,
            **self._describe(sweep, effect, notices),
        )

    def importance(self) -> pd.DataFrame:
        """Return each ``feature`` with its ``importance``, largest first.

        Importance is the standard deviation of the feature's curve over the real rows.
        """
        curves = self._curves(dict.fromkeys(range(self._table.n_columns)), False, [], quiet=True)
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
        return rank_interactions(self._sweep(), self._subject.seed)

    def _variant(self, **changes: Any) -> Self:
        """Return this engine with another ``target``, ``progress`` or ``rows``."""
        other = copy.copy(self)
        vars(other).update({f"_{name}": value for name, value in changes.items()})
        return other

    def _distribution(self, j: int) -> Distribution:
        return Distribution(self._table.column(j), self._weights)

    def _sweep(self, *, moving: bool = False) -> Sweep:
        if moving:
            self._route.decline("move_with gives each row values of its own")
        model, rows = self._subject.model, self._rows
        return Sweep(
            model=model,
            ensemble=None if moving else self._route.ensemble(),
            table=self._table,
            rows=rows,
            weights=np.ones(len(rows)) if self._weights is None else self._weights[rows],
            output=model.outputs.position(self._target),
            batch_rows=self._subject.batch_rows,
            n_jobs=self._n_jobs,
            progress=self._progress,
        )

    def _unit(self, sweep: Sweep) -> float:
        """Return the weight that counts as one row: in a sample, a heavy row is still one."""
        weights = sweep.weights
        return float(weights @ weights / weights.sum()) if self._row_notices else 1.0

    def _movers(self, j: int, move_with: Any) -> list[int]:
        if move_with is None:
            return []
        if isinstance(move_with, str) and move_with == "auto":
            return self._subject.relations.partners(j)
        movers = self._table.positions(move_with)
        if j in movers:
            raise InputError(
                f"{self._table.names[j]} cannot move with itself. List other features."
            )
        return movers

    def _setting(self, values: Mapping[int, np.ndarray], movers: Sequence[int]) -> Setting:
        """Return the setting in which the movers follow the first of the fixed columns."""
        if not movers:
            return Setting(values)
        table, leader = self._table, next(iter(values))
        places = table.column(leader).to_axis(values[leader])
        return Setting(
            values, [follow(table, leader, places, j, self._subject.seed) for j in movers]
        )

    def _curves(
        self, asked: Mapping[int, Any], ice: bool, movers: list[int], *, quiet: bool = False
    ) -> list[Curve]:
        # Reading thousands of columns is slow work in itself.
        steps = track(asked.items(), len(asked), "Grids", len(asked) > _MANY and self._progress)
        plans = [plan_curve(j, self._distribution(j), grid) for j, grid in steps]
        if ice:
            ICE.check(len(self._rows) * sum(len(plan.grid) for plan in plans))
        sweep = self._sweep(moving=bool(movers))
        settings = [self._setting({plan.j: plan.points}, movers) for plan in plans]
        swept = sweep.run(settings, ice=ice)
        return [
            self._curve(*found, sweep, movers, quiet) for found in zip(plans, swept, strict=True)
        ]

    def _curve(
        self, plan: Plan, swept: Swept, sweep: Sweep, movers: list[int], quiet: bool
    ) -> Curve:
        (weight, mean, squares), size = swept.tally, len(plan.grid)
        rows = weight / self._unit(sweep)
        notices = []
        if not quiet:
            notices = self._correlated(plan.j, movers) + plan.notices(mean)
        return Curve(
            feature=self._table.features[plan.j],
            grid=plan.grid,
            average=mean[:size],
            stderr=np.sqrt(squares[:size] / weight / max(rows - 1, 1)),
            ice=None if swept.ice is None else swept.ice[:, :size],
            missing=float(mean[size]) if plan.support.gaps and len(mean) > size else None,
            _support=plan.support,
            _moved=tuple(self._table.names[j] for j in movers),
            **self._describe(sweep, mean, notices),
        )

    def _correlated(self, j: int, excepted: Sequence[int]) -> list[Notice]:
        names = self._table.names
        partners = [names[i] for i in self._subject.relations.partners(j) if i not in excepted]
        return diagnostics.correlated(names[j], partners)

    def _describe(self, sweep: Sweep, average: np.ndarray, notices: list[Notice]) -> dict[str, Any]:
        outputs = self._subject.model.outputs
        size = max(float(np.ptp(average)), float(np.abs(average).max()) / 10)
        return {
            "target": outputs.target(sweep.output),
            "method": sweep.method,
            "notices": (*notices, *self._subject.notices, *self._row_notices),
            "_quantity": outputs.quantity(sweep.output),
            "_scale": 1.0 if outputs.bounded else size,
        }

    def _grids_by_column(self, grids: Any) -> dict[int, Any]:
        if grids is not None and not isinstance(grids, Mapping):
            raise InputError(
                "grids must map each feature to its values, such as {'age': [20, 40]}."
            )
        return {self._table.position(feature): grid for feature, grid in (grids or {}).items()}


def _in_rows(weights: np.ndarray) -> np.ndarray:
    """Scale weights that are not counts to sum to Kish's effective number of rows."""
    if (weights == np.rint(weights)).all():
        return weights
    weights = weights / weights.max()
    return weights * weights.sum() / (weights @ weights)
