"""The partial dependence engine: it reads the user's arguments for `partial_dependence.py`."""

import warnings
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, TypedDict, Unpack

import pandas as pd

from pdlime_widgets.analyses.dependence import classes, groups, partial_dependence
from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.dependence.interactions import rank_interactions
from pdlime_widgets.analyses.dependence.lines import curve_for_lines
from pdlime_widgets.analyses.dependence.overview import covering_curves, importance, ranked_features
from pdlime_widgets.analyses.diagnostics import findings, reversals
from pdlime_widgets.analyses.diagnostics.observed import Scored, observed
from pdlime_widgets.analyses.diagnostics.regions import RegionSearch
from pdlime_widgets.analyses.diagnostics.weak_spots import WeakSpots
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.options import (
    check_count,
    check_optional_count,
    check_positive,
    is_listlike,
)
from pdlime_widgets.core.progress import finish
from pdlime_widgets.core.signatures import Option, expand_options, options_in
from pdlime_widgets.data.features import Feature
from pdlime_widgets.models.model_data import ModelData
from pdlime_widgets.models.options import ModelDataOptions
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.curve_set import CurveSet
from pdlime_widgets.results.observed import Observed
from pdlime_widgets.results.surface import Surface


class MaxRowsOption(TypedDict, total=False):
    max_rows: Annotated[
        int | None,
        Option(
            None,
            "int or None",
            """The largest number of rows that a curve averages. A longer X is sampled at random,
            though grids still come from all of it. None uses every row.""",
        ),
    ]


class PartialDependenceOptions(MaxRowsOption, ModelDataOptions, total=False):
    """Every option of `PartialDependence`."""


@expand_options()
class PartialDependence:
    """How a model's average prediction changes when one or two features are fixed.

    If ``derived`` is left out, a curve varies its column alone, as scikit-learn's does. `findings`,
    `monotonicity` and ``move_with="auto"`` then still find the derived columns and recompute them.

    Parameters
    ----------
    model : fitted estimator, Pipeline, or function
        A function takes a batch of rows like X, and returns numbers of shape (n,) or (n, classes).
    X : pandas or Polars frame, Arrow table, array or sparse matrix of shape (rows, columns)
        Exactly as the model takes it. It is never changed.
    y : array of shape (rows,), optional
        The true labels, which `observed` and `weak_spots` need. With them, the results of a model
        that scores badly carry a notice.
    target : class label or output position, optional
        The class or output to average. The default is the second class of two, and otherwise the
        first. With three or more classes and no target, `importance`, `interactions` and
        `findings` cover every class.
    **options

    Examples
    --------
    >>> import pdlime_widgets as pw
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = pw.datasets.load_churn()
    >>> X = X[["total_day_charge", "number_customer_service_calls"]]
    >>> engine = pw.PartialDependence(LogisticRegression().fit(X, y), X)
    >>> curve = engine.curve("total_day_charge", grid=[20, 50])
    >>> curve.target, curve.average.round(1)
    ('yes', array([0.1, 0.4]))
    """

    def __init__(
        self, model: Any, X: Any, *, y: Any = None, **options: Unpack[PartialDependenceOptions]
    ) -> None:
        data = ModelData(model, X, **options_in(ModelDataOptions, options))
        data.check(y)
        self.context = PDContext.of(
            data,
            data.fast_path,
            max_rows=options["max_rows"],
            n_jobs=data.n_jobs,
            progress=data.progress,
        )

    def curve(
        self, feature: Any, *, grid: Any = None, ice: bool = False, move_with: Any = None
    ) -> Curve:
        """Return the partial dependence on one feature.

        Parameters
        ----------
        feature : column name, or position where X has no names
            The feature to fix.
        grid : list of values, or a number of points, optional
            Where to fix it. By default every distinct value, or 50 points over their middle 99%.
        ice : bool
            Whether to keep each row's own curve, its ICE line.
        move_with : "auto" or list of features, optional
            Shift these along their fitted relation to the feature. "auto" takes those strongly
            related to it.

        Returns
        -------
        Curve
            ``grid``, ``average`` and ``stderr`` have shape (points,), and ``ice`` (rows, points).

        Examples
        --------
        >>> import pandas as pd
        >>> import pdlime_widgets as pw
        >>> X = pd.DataFrame({"area": [40, 60, 80, 60], "age": [30, 10, 20, 20]})
        >>> engine = pw.PartialDependence(lambda X: 3 * X.area - X.age, X)
        >>> curve = engine.curve("area", ice=True)
        >>> curve.grid, curve.average
        (array([40, 60, 80]), array([100., 160., 220.]))
        >>> curve.ice.shape
        (4, 3)
        """
        found = self.context.table.feature(feature)
        context = self._for_moving(found, move_with)
        movers = context.movers(found, move_with)
        return partial_dependence.curve(context, found, grid=grid, ice=ice, movers=movers)

    def curves(
        self, features: Any = None, *, grids: Mapping[Any, Any] | None = None, ice: bool = False
    ) -> dict[Any, Curve]:
        """Return the partial dependence on each of several features, one at a time.

        For a tree model this is much quicker than a call of `curve` for each.

        Parameters
        ----------
        features : list of features, optional
            By default all.
        grids : dict of feature → list of values or number of points, optional
            Where to fix each. The others get their default grids.
        ice : bool
            Whether to keep each row's own curve, its ICE line.

        Returns
        -------
        dict of feature → Curve
            Each ``average`` has shape (points,), and each ``ice`` (rows, points).

        Examples
        --------
        >>> import pandas as pd
        >>> import pdlime_widgets as pw
        >>> X = pd.DataFrame({"area": [40, 60, 80, 60], "age": [30, 10, 20, 20]})
        >>> engine = pw.PartialDependence(lambda X: 3 * X.area - X.age, X)
        >>> curves = engine.curves(grids={"age": [0, 50]})
        >>> list(curves), curves["age"].average
        (['area', 'age'], array([180., 130.]))
        """
        table = self.context.table
        listed = (
            table.features if features is None else map(table.feature_at, table.positions(features))
        )
        asked = self._grids_by_feature(grids)
        chosen = {feature: asked.get(feature) for feature in listed}
        found = partial_dependence.curves(self._current(), chosen, ice=ice)
        return {curve.feature: curve for curve in found}

    def class_curves(
        self, feature: Any, *, grid: Any = None, ice: bool = False, move_with: Any = None
    ) -> CurveSet:
        """Return the partial dependence of every class on one feature, to be drawn together.

        Parameters
        ----------
        feature : column name, or position where X has no names
            The feature to fix.
        grid : list of values, or a number of points, optional
            Where to fix it, for every class.
        ice : bool
            Whether to keep each row's own curves.
        move_with : "auto" or list of features, optional
            Shift these along their fitted relation to the feature.

        Returns
        -------
        CurveSet
            ``curves`` maps each class label to the Curve that `curve` gives for that target.

        Examples
        --------
        >>> import pandas as pd, pdlime_widgets as pw
        >>> from sklearn.tree import DecisionTreeClassifier
        >>> X = pd.DataFrame({"size": [1, 2, 3]})
        >>> model = DecisionTreeClassifier().fit(X, ["small", "medium", "large"])
        >>> pw.PartialDependence(model, X).class_curves("size").curves["medium"].average
        array([0., 1., 0.])
        """
        found = self.context.table.feature(feature)
        context = self._for_moving(found, move_with)
        movers = context.movers(found, move_with)
        return classes.class_curves(context, found, grid=grid, ice=ice, movers=movers)

    def at(self, feature: Any, value: Any) -> float:
        """Return the partial dependence at exactly one value.

        Parameters
        ----------
        feature : column name, or position where X has no names
            The feature to fix.
        value : number, date, level or None
            Where to fix it. None asks for a missing value.

        Returns
        -------
        float
            The mean prediction, with every row given that value.

        Examples
        --------
        >>> import pandas as pd
        >>> import pdlime_widgets as pw
        >>> X = pd.DataFrame({"area": [40, 60, 80, 60], "age": [30, 10, 20, 20]})
        >>> engine = pw.PartialDependence(lambda X: 3 * X.area - X.age, X)
        >>> engine.at("area", 72.5)
        197.5
        """
        table = self.context.table
        found, value = table.feature(feature), table.checked(feature, value)
        return partial_dependence.at(self._current(scored=False), found, value)

    def surface(self, a: Any, b: Any, *, grids: Any = None) -> Surface:
        """Return the partial dependence on two features together.

        Parameters
        ----------
        a, b : column names, or positions where X has no names
            The two features to fix.
        grids : pair of lists of values, or dict of feature → values, optional
            Where to fix them. By default at up to 30 values of each number.

        Returns
        -------
        Surface
            ``average`` has shape (points of a, points of b).

        Examples
        --------
        >>> import pandas as pd
        >>> import pdlime_widgets as pw
        >>> X = pd.DataFrame({"area": [40, 60, 80, 60], "age": [30, 10, 20, 20]})
        >>> engine = pw.PartialDependence(lambda X: 3 * X.area - X.age, X)
        >>> engine.surface("area", "age", grids=([40, 80], [0, 10, 20])).average
        array([[120., 110., 100.],
               [240., 230., 220.]])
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
        """Return the accumulated local effects (ALE) of one feature.

        Rows move only to nearby values, so related features make no unrealistic rows.

        Parameters
        ----------
        feature : column name, or position where X has no names
            The feature to vary.

        Returns
        -------
        Curve
            ``average``, of shape (points,), is the effect, centred on zero. ``ice`` is None.

        Examples
        --------
        >>> import pandas as pd
        >>> import pdlime_widgets as pw
        >>> X = pd.DataFrame({"area": [40, 60, 80, 60], "age": [30, 10, 20, 20]})
        >>> engine = pw.PartialDependence(lambda X: 3 * X.area - X.age, X)
        >>> engine.ale("area").average
        array([-60.,   0.,  60.])
        """
        return partial_dependence.ale(self._current(), self.context.table.feature(feature))

    def importance(self) -> pd.DataFrame:
        """Rank the features by how much their curves vary.

        Returns
        -------
        DataFrame of shape (features, 2)
            ``feature`` and ``importance``, largest first. Importance is the standard deviation of
            the feature's curve over the real rows, in the prediction's units. With three or more
            classes and no target, it is the mean over the classes. ``attrs["note"]`` says which.

        Examples
        --------
        >>> import pandas as pd
        >>> import pdlime_widgets as pw
        >>> X = pd.DataFrame({"area": [40, 60, 80, 60], "age": [30, 10, 20, 20]})
        >>> engine = pw.PartialDependence(lambda X: 3 * X.area - X.age, X)
        >>> engine.importance().round(1)
          feature  importance
        0    area        42.4
        1     age         7.1
        """
        context, table = self._current(scored=False), self.context.table
        curves = finish(covering_curves(context, dict.fromkeys(table.features)))
        for notice in context.data.notices_on(feature.columns for feature in table.features):
            warnings.warn(notice.message, stacklevel=2)  # A DataFrame has no place for notices.
        keys = [feature.key for feature in table.features]
        frame = pd.DataFrame({"feature": keys, "importance": list(map(importance, curves))})
        if note := classes.coverage_note(context):
            frame.attrs["note"] = note
        return frame.sort_values("importance", ascending=False, kind="stable", ignore_index=True)

    def interactions(self) -> pd.DataFrame:
        """Rank pairs of features by how much they interact.

        Returns
        -------
        DataFrame of shape (pairs, 4)
            ``a``, ``b``, ``strength`` and ``h2``, strongest first. ``strength`` is the RMS of what
            the pair's own effects leave of their joint effect, in the prediction's units; ``h2`` is
            Friedman's H², its share of the joint effect's variance. ``attrs["note"]`` says how rows
            were sampled and wide tables screened, and which classes are covered.

        Examples
        --------
        >>> import pandas as pd
        >>> import pdlime_widgets as pw
        >>> X = pd.DataFrame({"p": [-1, -1, 1, 1], "q": [-1, 1, -1, 1], "r": [0, 1, 2, 3]})
        >>> pw.PartialDependence(lambda X: X.p * X.q + X.r, X).interactions()
           a  b  strength   h2
        0  p  q       1.0  1.0
        1  p  r       0.0  0.0
        2  q  r       0.0  0.0
        """
        context = self._current(scored=False)
        frames = list(map(rank_interactions, classes.class_contexts(context)))
        return classes.mean_interactions(context, frames)

    def curves_by(
        self, feature: Any, by: Any, *, grid: Any = None, ice: bool = False, move_with: Any = None
    ) -> CurveSet:
        """Return the partial dependence on one feature within each group of rows.

        Parameters
        ----------
        feature : column name, or position where X has no names
            The feature to fix.
        by : another feature, or array of shape (rows,)
            What makes the groups. The labels need not be in X. A number with many values is cut
            at its quartiles, and missing values make a group of their own.
        grid : list of values, or a number of points, optional
            Where to fix it, for every group.
        ice : bool
            Whether to keep each row's own curve.
        move_with : "auto" or list of features, optional
            Shift these along their fitted relation to the feature.

        Returns
        -------
        CurveSet
            ``curves`` maps each label to a Curve, and ``positions`` to its rows.

        Examples
        --------
        >>> import pandas as pd, pdlime_widgets as pw
        >>> X = pd.DataFrame({"area": [40, 60, 80, 60], "age": [30, 10, 20, 20]})
        >>> engine = pw.PartialDependence(lambda X: 3 * X.area - X.age, X)
        >>> engine.curves_by("area", ["east", "west", "east", "west"]).curves["west"].average
        array([105., 165., 225.])
        """
        table = self.context.table
        found, grouping = (
            table.feature(feature),
            groups.grouping_by(table, groups.read_by(table, by)),
        )
        context = self._for_moving(found, move_with)
        movers = context.movers(found, move_with)
        overall = curve_for_lines(context, found, grid, movers, ice=ice)
        return groups.curve_set(context, found, overall, grouping, ice=ice, movers=movers)

    def regions(self, feature: Any, *, max_depth: int = 2) -> CurveSet:
        """Find the rules under which a feature acts differently, and return its curve under each.

        Parameters
        ----------
        feature : column name, or position where X has no names
            The feature to fix.
        max_depth : int
            The most conditions in a rule.

        Returns
        -------
        CurveSet
            Its labels are rules such as ``age > 70``. If the feature acts alike everywhere, there
            is one curve, labelled ``all rows``.

        Examples
        --------
        >>> import numpy as np, pandas as pd, pdlime_widgets as pw
        >>> X = pd.DataFrame({"dose": np.arange(400) % 7, "age": np.arange(400) % 100})
        >>> engine = pw.PartialDependence(lambda X: X.dose * (X.age > 70), X)
        >>> list(engine.regions("dose").curves)
        ['age <= 70', 'age > 70']
        """
        found, max_depth = self.context.table.feature(feature), check_count("max_depth", max_depth)
        self._current()
        return self._region_search.regions(found, max_depth)

    def observed(self, feature: Any, *, bins: int | None = None) -> Observed:
        """Return the real rows' mean outcome and mean prediction along one feature. It needs ``y``.

        Parameters
        ----------
        feature : column name, or position where X has no names
            The feature to bin the rows by.
        bins : int, optional
            The most bins of equal weight for a number. By default up to 30 values have a bin
            each, and more share up to 20.

        Returns
        -------
        Observed
            ``to_frame()`` has ``value``, ``observed``, ``predicted``, ``weight`` and ``stderr``.

        Examples
        --------
        >>> import pandas as pd, pdlime_widgets as pw
        >>> X = pd.DataFrame({"zone": ["a", "a", "b"]})
        >>> rate = lambda X: 1.0 + (X.zone == "b")
        >>> engine = pw.PartialDependence(rate, X, y=[0, 3, 4], exposure=[0.5, 1.5, 2])
        >>> engine.observed("zone").to_frame().iloc[:, :4]
          value  observed  predicted  weight
        0     a       1.5        1.0     2.0
        1     b       2.0        2.0     2.0
        """
        found, context = self.context.table.feature(feature), self._current()
        bins, scored = check_optional_count("bins", bins), finish(Scored.of(context, "observed"))
        curve = partial_dependence.curve(context, found)
        return observed(context, context.table.column_of(found), curve, scored, bins)

    def monotonicity(
        self,
        directions: Mapping[Any, str],
        *,
        grids: Mapping[Any, Any] | None = None,
        tolerance: float = 0.0,
    ) -> pd.DataFrame:
        """Check that each row's own ICE line goes only up, or only down, along the grid.

        Parameters
        ----------
        directions : dict of feature → "up" or "down"
            How the prediction should move as the feature grows. A category needs an order.
        grids : dict of feature → list of values or number of points, optional
            Where to look. The others get their default grids.
        tolerance : float
            Ignore moves the wrong way up to this size, in the prediction's units.

        Returns
        -------
        DataFrame of shape (features, 8)
            ``feature``, ``direction``, and the weighted ``share`` of rows whose line goes the wrong
            way. The ``worst`` reversal is that of the ``row`` at this position, between the values
            ``start`` and ``end``. ``of_average`` is the largest reversal of the average curve.

        Examples
        --------
        >>> import pandas as pd, pdlime_widgets as pw
        >>> X = pd.DataFrame({"debt": [0, 1, 2, 3], "slope": [2, 2, -1, 2]})
        >>> pw.PartialDependence(lambda X: X.debt * X.slope, X).monotonicity({"debt": "up"})
          feature direction  share  worst  row start end  of_average
        0    debt        up   0.25    3.0    2     0   3         0.0
        """
        asked = reversals.read_directions(self.context.table, directions)
        tolerance = check_positive("tolerance", tolerance, or_zero=True)
        context = self._following_derived(scored=False)
        return reversals.monotonicity(context, asked, self._grids_by_feature(grids), tolerance)

    def weak_spots(self) -> pd.DataFrame:
        """Find rules under which the model's error is high. It needs ``y``.

        A rule of several conditions is found on half of the rows and tested on the others. A single
        condition may also be tested on all the rows, with an allowance for how many were tried.

        Returns
        -------
        DataFrame of shape (rules, 8)
            The worst first: the ``rule``, how many ``rows`` meet it, their ``error`` and that
            ``elsewhere``, their error in the ``held_out`` rows alone (NaN if the rule was tested
            on all), whether the tested rows are so few that the group is ``small``, whether the
            model's own uncertainty has ``foreseen`` it, and the rows' ``positions``.
            ``attrs["note"]`` names the error. If no rule is found, it also says how large a weak
            spot could have been missed.

        Examples
        --------
        >>> import numpy as np, pandas as pd, pdlime_widgets as pw
        >>> X = pd.DataFrame({"age": np.arange(1000) % 100})
        >>> y = X.age + np.where(X.age > 70, 5, 1)
        >>> pw.PartialDependence(lambda X: X.age, X, y=y).weak_spots().iloc[:, :4]
               rule  rows  error  elsewhere
        0  age > 70   290    5.0        1.0
        """
        return finish(WeakSpots.of(self._current())).to_frame()

    def findings(self) -> pd.DataFrame:
        """List the few things most worth a look: leaks, weak spots, strong splits and twins.

        Without ``y``, only the last two are looked for. With three or more classes and no target,
        every class is searched. A finding about one class names it.

        Returns
        -------
        DataFrame of shape (findings, 4)
            Each one's ``kind``, its ``sentence``, the ``number`` in that, and its ``features``.

        Examples
        --------
        >>> import numpy as np, pandas as pd, pdlime_widgets as pw
        >>> X = pd.DataFrame({"dose": np.arange(400) % 7, "age": np.arange(400) % 100})
        >>> engine = pw.PartialDependence(lambda X: X.dose * (X.age > 70), X)
        >>> engine.findings().kind.tolist()
        ['split']
        """
        context = self._following_derived()
        weak = finish(WeakSpots.if_possible(context))
        ranked = ranked_features(context, context.progress)
        return findings.to_frame(finish(findings.find(context, ranked, weak)))

    @cached_property
    def _region_search(self) -> RegionSearch:
        return RegionSearch(self.context)

    def _current(self, *, scored: bool = True) -> PDContext:
        """Return the context, with its trees and any score true of the model as it is now."""
        self.context.data.revalidate(scored=scored)
        return self.context

    def _following_derived(self, *, scored: bool = True) -> PDContext:
        """`_current`, but derived columns follow even where the user has left that option out."""
        self._derived_context.data.revalidate(scored=scored)
        return self._derived_context

    def _for_moving(self, feature: Feature, move_with: Any) -> PDContext:
        """Under "auto", derived columns follow exactly, which a fitted relation would not."""
        if not (isinstance(move_with, str) and move_with == "auto"):
            return self._current()
        # The sources of a year or a ratio cannot follow it exactly, but can as its partners.
        table, j = self._derived_context.table, feature.position
        is_alone = j in table.derived and table.one_to_one_source(j) is None
        return self._current() if is_alone else self._following_derived()

    @cached_property
    def _derived_context(self) -> PDContext:
        unfollowed = self.context.data.unfollowed
        return self.context.with_derived(unfollowed) if unfollowed else self.context

    def _grids_by_feature(self, grids: Any) -> dict[Feature, Any]:
        if grids is not None and not isinstance(grids, Mapping):
            raise InputError(
                "grids must map each feature to its values, such as {'age': [20, 40]}."
            )
        return {self.context.table.feature(key): grid for key, grid in (grids or {}).items()}
