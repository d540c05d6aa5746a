"""`Comparison`, the public engine for several models. `analyses.comparison` does the work."""

from collections.abc import Iterable, Mapping
from typing import Any, Unpack

import pandas as pd

from pdlime_widgets.analyses.comparison import differences
from pdlime_widgets.analyses.comparison.compared_models import ComparedModels
from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.core.signatures import expand_options
from pdlime_widgets.engines.partial_dependence import PartialDependence, PartialDependenceOptions
from pdlime_widgets.results.base import with_quantity
from pdlime_widgets.results.curve_set import CurveSet


@expand_options()
class Comparison:
    """Finds where several models of one task differ, along each feature and row by row.

    The models must predict the same classes or outputs on the same scale, so a probability cannot
    be compared with a margin. Classes in another order are matched by name.

    Parameters
    ----------
    models : dict of name → model
        Two to six models of the same task, of any kinds. A model that knows its columns' names
        gets only those columns of X. To give a model options of its own, pass a dict with the key
        ``model`` and any of ``columns``, ``output``, ``threshold``, ``offset``, ``class_names``
        and ``method``. A list of fold models acts as their mean.
    X : pandas or Polars frame, Arrow table, array or sparse matrix of shape (rows, columns)
        Every column that any of the models takes.
    y : array of shape (rows,), optional
        The true labels. With them, the results of a model that scores badly carry a notice.
    **options

    Examples
    --------
    >>> import pandas as pd, pdlime_widgets as pw
    >>> X = pd.DataFrame({"area": [40, 60, 80, 60], "age": [30, 10, 20, 20]})
    >>> models = {"old": lambda X: 3 * X.area, "new": lambda X: 3 * X.area - X.age}
    >>> pw.Comparison(models, X).differences().feature.tolist()
    ['age', 'area']
    """

    def __init__(
        self,
        models: Mapping[Any, Any],
        X: Any,
        *,
        y: Any = None,
        **options: Unpack[PartialDependenceOptions],
    ) -> None:
        self.context = ComparedModels.of(models, X, {**options, "y": y}, _context_of)

    def curve(self, feature: Any, *, grid: Any = None) -> CurveSet:
        """Return each model's partial dependence on one feature, on one grid and the same rows.

        Parameters
        ----------
        feature : column name, or position where X has no names
            The feature whose value is set in every row. A model that does not take it gets a flat
            curve.
        grid : list of values, or a number of points, optional
            The values to give the feature, as in `PartialDependence.curve`.

        Returns
        -------
        CurveSet
            ``curves`` maps each model's name to its Curve.

        Examples
        --------
        >>> import pandas as pd, pdlime_widgets as pw
        >>> X = pd.DataFrame({"area": [40, 60, 80, 60], "age": [30, 10, 20, 20]})
        >>> models = {"old": lambda X: 3 * X.area, "new": lambda X: 3 * X.area - X.age}
        >>> pw.Comparison(models, X).curve("age").curves["new"].average
        array([170., 160., 150.])
        """
        grids = {self.context.table.feature(feature): grid}
        return differences.curve_sets(self.context, self._current_output(), grids)[0]

    def curves(self, features: Iterable[Any] | None = None) -> dict[Any, CurveSet]:
        """Return `curve` for several features, which is quicker than one call for each.

        Parameters
        ----------
        features : list of features, optional
            The features to compute curves for. By default, all that any of the models takes.

        Returns
        -------
        dict of feature → CurveSet
            Each feature's curves by model, in the order of ``features``.

        Examples
        --------
        >>> import pandas as pd, pdlime_widgets as pw
        >>> X = pd.DataFrame({"area": [40, 60, 80, 60], "age": [30, 10, 20, 20]})
        >>> models = {"old": lambda X: 3 * X.area, "new": lambda X: 3 * X.area - X.age}
        >>> pw.Comparison(models, X).curves()["age"].curves["old"].average
        array([180., 180., 180.])
        """
        table = self.context.table
        chosen = None if features is None else map(table.feature_at, table.positions(features))
        grids = dict.fromkeys(self.context.features if chosen is None else chosen)
        curve_sets = differences.curve_sets(self.context, self._current_output(), grids)
        return {curve_set.feature: curve_set for curve_set in curve_sets}

    def differences(self) -> pd.DataFrame:
        """Rank the features by how much the models' curves differ in shape.

        Returns
        -------
        DataFrame of shape (features, 2 + models)
            ``feature`` and ``difference``, the largest first, and each model's importance. The
            difference is the standard deviation, over the real rows, of one curve minus another,
            so a constant gap does not count. With more than two models, the largest is taken.

        Examples
        --------
        >>> import pandas as pd, pdlime_widgets as pw
        >>> X = pd.DataFrame({"area": [40, 60, 80, 60], "age": [30, 10, 20, 20]})
        >>> models = {"old": lambda X: 3 * X.area, "new": lambda X: 3 * X.area - X.age}
        >>> pw.Comparison(models, X).differences().round(1)
          feature  difference  importance: old  importance: new
        0     age         7.1              0.0              7.1
        1    area         0.0             42.4             42.4
        """
        compared, grids = self.context, dict.fromkeys(self.context.features)
        output = self._current_output()
        frame = differences.ranked(differences.curve_sets(compared, output, grids, quiet=True))
        return self._with_output_named(frame, output)

    def disagreements(self) -> pd.DataFrame:
        """List the rows on which the models disagree.

        Classifiers disagree where they decide on different classes. For other models, the tenth of
        the rows whose predictions are furthest apart are listed.

        Returns
        -------
        DataFrame
            Each row's ``position`` in X, the ``gap`` between its highest and lowest prediction, and
            each model's prediction and decision. It has X's index, and the largest gap is first.

        Examples
        --------
        >>> import pandas as pd, pdlime_widgets as pw
        >>> X = pd.DataFrame({"area": [40, 60, 80, 60], "age": [30, 10, 20, 20]})
        >>> models = {"old": lambda X: 3 * X.area, "new": lambda X: 3 * X.area - X.age}
        >>> pw.Comparison(models, X).disagreements()
           position   gap  prediction: old  prediction: new
        0         0  30.0            120.0             90.0
        """
        output = self._current_output()
        return self._with_output_named(differences.disagreements(self.context, output), output)

    def _with_output_named(self, frame: pd.DataFrame, output: int) -> pd.DataFrame:
        """Record in the frame which class or output it is about, if the models have several."""
        outputs = self.context.outputs
        return with_quantity(frame, outputs.quantity(output)) if len(outputs) > 1 else frame

    def _current_output(self) -> int:
        """Check whether any model has been refitted, and return the position of the target."""
        for model in self.context.models:
            model.context.data.revalidate()
        self.context.check_classes()
        return self.context.outputs.position(self.context.first.target)


def _context_of(model: Any, X: Any, **options: Any) -> PDContext:
    return PartialDependence(model, X, **options).context
