"""`PartialDependence`, the public engine for curves and for the diagnostics built on them.

Each method only checks the user's arguments. The work is done in `analyses.dependence` and
`analyses.diagnostics`.
"""

import warnings
from collections.abc import Mapping
from functools import cached_property
from typing import Any, TypedDict, Unpack

import pandas as pd

from pdlime_widgets.analyses.dependence import classes, groups, partial_dependence
from pdlime_widgets.analyses.dependence.ale import ale
from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.dependence.interactions import rank_interactions
from pdlime_widgets.analyses.dependence.overview import effect_importance, quick_importances
from pdlime_widgets.analyses.dependence.partial_dependence import curve_for_lines
from pdlime_widgets.analyses.dependence.permutation import loss_importance
from pdlime_widgets.analyses.diagnostics import findings, reversals
from pdlime_widgets.analyses.diagnostics.observed import Scored, observed
from pdlime_widgets.analyses.diagnostics.regions import RegionSearch
from pdlime_widgets.analyses.diagnostics.weak_spots import WeakSpots
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.options import (
    check_choice,
    check_count,
    check_optional_count,
    check_positive,
    is_integer,
    is_listlike,
)
from pdlime_widgets.core.progress import finish
from pdlime_widgets.core.signatures import expand_options, option_group, options_in
from pdlime_widgets.core.units import Quantity
from pdlime_widgets.data.groups import read_groups
from pdlime_widgets.data.table import Feature
from pdlime_widgets.models.model_data import ModelData
from pdlime_widgets.models.options import ModelDataOptions
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.curve_set import CurveSet
from pdlime_widgets.results.observed import Observed
from pdlime_widgets.results.surface import Surface


@option_group()
class MaxRowsOption(TypedDict, total=False):
    """The option that limits the rows of a curve.

    max_rows : int or None
        The largest number of rows that a curve averages. A longer X is sampled at random, though
        grids still come from all of it. None uses every row.
    """

    max_rows: int | None


class PartialDependenceOptions(MaxRowsOption, ModelDataOptions, total=False):
    """Every option of `PartialDependence`."""


@expand_options()
class PartialDependence:
    """Computes how a model's average prediction depends on one or two features.

    The partial dependence at a value is the mean prediction when every row of X is given that
    value. One row's predictions along all the values are its individual conditional expectation
    (ICE) line. The engine also ranks features and pairs, and looks for the model's weak spots.

    If ``derived`` is left out, a curve varies its column alone, as scikit-learn's does. `findings`,
    `monotonicity` and ``move_with="auto"`` then still find the derived columns and recompute them.

    Parameters
    ----------
    model : fitted estimator, Pipeline, function, or list of them
        A function takes a batch of rows like X, and returns numbers of shape (n,) or (n, classes).
        A list of fold models acts as their mean, and each curve gets their range as a band. So
        does the result of ``cross_validate(return_estimator=True)``, or LightGBM's ``CVBooster``.
    X : pandas or Polars frame, Arrow table, array or sparse matrix of shape (rows, columns)
        The rows, exactly as the model takes them. They are copied, and never changed.
    y : array of shape (rows,), optional
        The true labels, which `observed`, `weak_spots` and permutation importance need. With them,
        the results of a model that scores badly carry a notice.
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
        self.context = PDContext.of(data, options["max_rows"], options["progress"])

    def curve(
        self, feature: Any, *, grid: Any = None, ice: bool = False, move_with: Any = None
    ) -> Curve:
        """Return the partial dependence on one feature.

        Parameters
        ----------
        feature : column name, or position where X has no names
            The feature whose value is set in every row.
        grid : list of values, or a number of points, optional
            The values to give the feature. By default, a number gets its distinct values if there
            are up to 50, and otherwise 50 points from its 0.5th to its 99.5th percentile. A
            category gets its levels, or the 50 most common if there are more than 60.
        ice : bool
            Whether to keep each row's own curve, its ICE line.
        move_with : "auto" or list of features, optional
            Features that shift along with this one, by the relation fitted between them in X.
            "auto" takes those that are strongly related to it.

        Returns
        -------
        Curve
            ``grid``, ``average`` and ``stderr`` have shape (points,), and ``ice`` (rows, points).
            If a numeric feature has missing values, ``missing`` is the partial dependence at one.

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
        feature = self.context.table.feature(feature)
        context = self._for_moving(feature, move_with)
        movers = context.movers(feature, move_with)
        return partial_dependence.curve(context, feature, grid=grid, ice=ice, movers=movers)

    def curves(
        self, features: Any = None, *, grids: Mapping[Any, Any] | None = None, ice: bool = False
    ) -> dict[Any, Curve]:
        """Return the partial dependence on each of several features, one at a time.

        For a tree model this is much quicker than a call of `curve` for each.

        Parameters
        ----------
        features : list of features, optional
            The features to compute a curve for. By default, all of them.
        grids : dict of feature → list of values or number of points, optional
            A ``grid``, as `curve` takes it, for any of the features. The others get the default.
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
        given_grids = self._grids_by_feature(grids)
        chosen = {feature: given_grids.get(feature) for feature in listed}
        curves = partial_dependence.curves(self._current(), chosen, ice=ice)
        return {curve.feature: curve for curve in curves}

    def class_curves(
        self, feature: Any, *, grid: Any = None, ice: bool = False, move_with: Any = None
    ) -> CurveSet:
        """Return the partial dependence of every class on one feature, to be drawn together.

        Parameters
        ----------
        feature : column name, or position where X has no names
            The feature whose value is set in every row.
        grid : list of values, or a number of points, optional
            The values to give the feature, as in `curve`. All the classes share them.
        ice : bool
            Whether to keep each row's own curves.
        move_with : "auto" or list of features, optional
            Features that shift along with this one, by the relation fitted between them in X.
            "auto" takes those that are strongly related to it.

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
        feature = self.context.table.feature(feature)
        context = self._for_moving(feature, move_with)
        movers = context.movers(feature, move_with)
        return classes.class_curves(context, feature, grid=grid, ice=ice, movers=movers)

    def at(self, feature: Any, value: Any) -> float:
        """Return the partial dependence at exactly one value.

        Parameters
        ----------
        feature : column name, or position where X has no names
            The feature whose value is set in every row.
        value : number, date, level or None
            The value to give it. None stands for a missing value.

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
        value = table.checked(feature, value)
        return partial_dependence.at(self._current(scored=False), table.feature(feature), value)

    def surface(self, a: Any, b: Any, *, grids: Any = None) -> Surface:
        """Return the partial dependence on two features together.

        Parameters
        ----------
        a, b : column names, or positions where X has no names
            The two features whose values are set in every row.
        grids : pair of lists of values, or dict of feature → values, optional
            The values to give each feature. By default, a numeric feature gets up to 30.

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

        ALE adds up the mean change in the prediction across each small interval of the feature,
        using only the rows in that interval. Unlike partial dependence, it therefore needs no
        unrealistic rows when features are related.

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
        return ale(self._current(), self.context.table.feature(feature))

    def importance(self, kind: str = "effect", *, groups: Any = None) -> pd.DataFrame:
        """Rank the features by how much they move the predictions, or by how much they help.

        Parameters
        ----------
        kind : "effect" or "loss"
            "effect" is the standard deviation of the feature's curve over the real rows, in the
            prediction's units. With three or more classes and no target, it is the mean over the
            classes. "loss" is permutation importance, which needs ``y``: the rise in the mean loss
            when the feature takes another row's value. It can be negative. The loss is log loss,
            squared error, a deviance or the pinball loss, as suits the model. A classifier with no
            probabilities gets its error rate.
        groups : dict of name → list of features, or "auto", optional
            Features that are replaced together, and ranked as one. "auto" groups those that are
            strongly related. The other features are ranked singly. A group's "effect" is that of
            the partial dependence on all its features at once.

        Returns
        -------
        DataFrame of shape (features, 2) or (features, 3)
            ``feature`` and ``importance``, largest first. "loss" adds ``stderr``, the standard
            error, taking the rows as a random sample. ``attrs["note"]`` names the loss, or says
            which classes are covered.

        Examples
        --------
        >>> import pandas as pd
        >>> import pdlime_widgets as pw
        >>> X = pd.DataFrame({"area": [40, 60, 80, 60], "age": [30, 10, 20, 20]})
        >>> engine = pw.PartialDependence(lambda X: 3 * X.area - X.age, X, y=[90, 170, 220, 160])
        >>> engine.importance().round(1)
          feature  importance
        0    area        42.4
        1     age         7.1
        >>> engine.importance("loss").round()
          feature  importance  stderr
        0    area      3600.0  2078.0
        1     age       100.0    58.0
        """
        check_choice("kind", kind, ("effect", "loss"))
        context = self._current(scored=False)
        features = read_groups(context.table, groups, lambda: context.data.relations)
        if kind == "loss":
            result = finish(loss_importance(context, features))
            columns: dict[str, Any] = {"importance": result.importance, "stderr": result.stderr}
            note, measure = result.note, f"rise in {result.loss} when a feature is shuffled"
        else:
            columns = {"importance": effect_importance(context, features)}
            note, outputs = classes.coverage_note(context), context.data.model.outputs
            of_all = classes.covers_every_class(context)
            quantity = outputs.measure if of_all else outputs.quantity(context.output)
            measure = Quantity(f"typical effect on {quantity}", is_share=outputs.bounded)
        for notice in context.data.notices_on(feature.columns for feature in features):
            warnings.warn(notice.message, stacklevel=2)  # A DataFrame has no place for notices.
        frame = pd.DataFrame({"feature": [feature.key for feature in features], **columns})
        frame.attrs["measure"] = measure  # The title of the axis in `plot`.
        if note:
            frame.attrs["note"] = note
        return frame.sort_values("importance", ascending=False, kind="stable", ignore_index=True)

    def interactions(self) -> pd.DataFrame:
        """Rank pairs of features by how much they interact.

        Returns
        -------
        DataFrame of shape (pairs, 4)
            ``a``, ``b``, ``strength`` and ``h2``, strongest first. The interaction is what remains
            of a pair's joint effect after each feature's own effect is subtracted. ``strength`` is
            its root mean square, in the prediction's units. ``h2`` is Friedman's H², its share of
            the joint effect's variance. ``attrs["note"]`` says how rows were sampled, how the
            pairs of a wide table were screened, and which classes are covered.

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
        return finish(rank_interactions(self._current(scored=False)))

    def curves_by(
        self, feature: Any, by: Any, *, grid: Any = None, ice: bool = False, move_with: Any = None
    ) -> CurveSet:
        """Return the partial dependence on one feature within each group of rows.

        Parameters
        ----------
        feature : column name, or position where X has no names
            The feature whose value is set in every row.
        by : another feature, or array of shape (rows,)
            The feature that defines the groups, or a label for each row, which need not be in X.
            A number with many values is cut at its quartiles, and missing values form a group.
        grid : list of values, or a number of points, optional
            The values to give the feature, as in `curve`. All the groups share them.
        ice : bool
            Whether to keep each row's own curve.
        move_with : "auto" or list of features, optional
            Features that shift along with this one, by the relation fitted between them in X.
            "auto" takes those that are strongly related to it.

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
        feature = table.feature(feature)
        grouping = groups.grouping_by(table, groups.read_by(table, by))
        context = self._for_moving(feature, move_with)
        movers = context.movers(feature, move_with)
        overall = curve_for_lines(context, feature, grid, movers, ice=ice)
        return groups.curve_set(context, feature, overall, grouping, ice=ice, movers=movers)

    def regions(self, feature: Any, *, max_depth: int = 2) -> CurveSet:
        """Find the rules under which a feature acts differently, and return its curve under each.

        Parameters
        ----------
        feature : column name, or position where X has no names
            The feature whose value is set in every row.
        max_depth : int
            The largest number of conditions in one rule.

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
        feature = self.context.table.feature(feature)
        max_depth = check_count("max_depth", max_depth)
        self.context.data.revalidate()
        return self._region_search.regions(feature, max_depth)

    def observed(self, feature: Any, *, bins: int | None = None) -> Observed:
        """Return the real rows' mean outcome and mean prediction along one feature. It needs ``y``.

        Parameters
        ----------
        feature : column name, or position where X has no names
            The feature to bin the rows by.
        bins : int, optional
            The largest number of equally weighted bins for a numeric feature. By default, each
            value has its own bin if there are up to 30, and otherwise there are up to 20 bins.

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
        feature, context = self.context.table.feature(feature), self._current()
        bins = check_optional_count("bins", bins)
        scored = finish(Scored.of(context, "observed"))
        curve = partial_dependence.curve(context, feature)
        return observed(context, context.table.column_of(feature), curve, scored, bins)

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
            How the prediction should move as the feature grows. A category must be ordered.
        grids : dict of feature → list of values or number of points, optional
            The values at which to check any of the features. The others get their default grids.
        tolerance : float
            Moves in the wrong direction are ignored up to this size, in the prediction's units.

        Returns
        -------
        DataFrame of shape (features, 8)
            For each ``feature`` and its ``direction``, ``share`` is the weighted share of rows
            whose line goes the wrong way. ``worst`` is the largest such move. It happens in the
            row at position ``row``, between the values ``start`` and ``end``. ``of_average`` is
            the largest such move of the average curve.

        Examples
        --------
        >>> import pandas as pd, pdlime_widgets as pw
        >>> X = pd.DataFrame({"debt": [0, 1, 2, 3], "slope": [2, 2, -1, 2]})
        >>> pw.PartialDependence(lambda X: X.debt * X.slope, X).monotonicity({"debt": "up"})
          feature direction  share  worst  row start end  of_average
        0    debt        up   0.25    3.0    2     0   3         0.0
        """
        directions_by_feature = reversals.read_directions(self.context.table, directions)
        tolerance = check_positive("tolerance", tolerance, or_zero=True)
        context = self._following_derived(scored=False)
        return reversals.monotonicity(
            context, directions_by_feature, self._grids_by_feature(grids), tolerance
        )

    def weak_spots(self) -> pd.DataFrame:
        """Find rules under which the model's error is high. It needs ``y``.

        A rule of several conditions is found on half of the rows and tested on the others. A single
        condition may also be tested on all the rows, with a correction for multiple testing.

        Returns
        -------
        DataFrame of shape (rules, 9)
            One row for each ``rule``, the worst first. ``rows`` counts the rows that meet it, and
            ``positions`` lists them. ``error`` is their error, and ``elsewhere`` that of the other
            rows. ``held_out`` is their error in the half that was not searched, or NaN if the rule
            was tested on all the rows. ``small`` says that few rows were tested, and ``foreseen``
            that the model's own uncertainty accounts for the error. ``direction`` says whether the
            predictions of the target are mostly "too high", "too low" or "both". ``attrs["note"]``
            names the measure of error. If no rule is found, it also says how large a weak spot
            could have been missed.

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
        """List the few things about the model and the data that most deserve a look.

        There are seven kinds of finding:

        - "empty column": a column of X in which every value is missing.
        - "unseen level": a level in X that the model was not fitted on.
        - "leak": a feature that predicts ``y`` suspiciously well by itself.
        - "weak spot": a rule under which the model's error is high.
        - "unhelpful": a feature that moves the predictions, but does not lower the loss.
        - "split": a feature that acts differently in different groups of rows.
        - "twins": collinear features, which carry nearly the same information.

        Leaks, weak spots and unhelpful features need ``y``. With three or more classes and no
        target, every class is searched, and a finding about one class names it.

        Returns
        -------
        DataFrame of shape (findings, 4)
            Each finding's ``kind``, a ``sentence`` that states it, a ``number`` that measures
            it, and the ``features`` that it is about.

        Examples
        --------
        >>> import numpy as np, pandas as pd, pdlime_widgets as pw
        >>> X = pd.DataFrame({"dose": np.arange(400) % 7, "age": np.arange(400) % 100})
        >>> engine = pw.PartialDependence(lambda X: X.dose * (X.age > 70), X)
        >>> engine.findings().kind.tolist()
        ['split']
        """
        context = self._following_derived()
        effects = quick_importances(context, context.progress)
        return findings.to_frame(finish(findings.find(context, effects)))

    @cached_property
    def _region_search(self) -> RegionSearch:
        return RegionSearch(self.context)

    def _current(self, *, scored: bool = True) -> PDContext:
        """Return the context, after checking whether the model has been refitted."""
        self.context.data.revalidate(scored=scored)
        return self.context

    def _following_derived(self, *, scored: bool = True) -> PDContext:
        """Like `_current`, but derived columns are recomputed even if ``derived`` was left out."""
        self._derived_context.data.revalidate(scored=scored)
        return self._derived_context

    def _for_moving(self, feature: Feature, move_with: Any) -> PDContext:
        """Return the context for a curve with this ``move_with``.

        With "auto", derived columns are recomputed, since a fitted relation would only approximate
        them.
        """
        if not (isinstance(move_with, str) and move_with == "auto"):
            return self._current()
        # The sources of a derived column such as a ratio cannot be recomputed from it. When that
        # column is the one varied, they can only follow by a fitted relation.
        table, j = self._derived_context.table, feature.position
        is_irreversible = j in table.derived and table.one_to_one_source(j) is None
        return self._current() if is_irreversible else self._following_derived()

    @cached_property
    def _derived_context(self) -> PDContext:
        unfollowed = self.context.data.unfollowed
        return self.context.with_derived(unfollowed) if unfollowed else self.context

    def _grids_by_feature(self, grids: Any) -> dict[Feature, Any]:
        if grids is not None and not isinstance(grids, Mapping):
            raise InputError(
                "grids must map each feature to its values, such as {'age': [20, 40]}."
            )
        for key, grid in (grids or {}).items():
            if is_integer(grid):  # Checked here, so that an error names the argument ``grids``.
                check_count(f"grids[{key!r}]", grid)
        return {self.context.table.feature(key): grid for key, grid in (grids or {}).items()}
