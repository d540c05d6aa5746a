"""The engine for several models: it reads the user's arguments for `differences.py`."""

from collections.abc import Iterable, Mapping
from typing import Any, Unpack

import pandas as pd

from pdlime_widgets.analyses.comparison import differences
from pdlime_widgets.analyses.comparison.compared_models import ComparedModels
from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.core.signatures import expand_options
from pdlime_widgets.engines.partial_dependence import PartialDependence, PartialDependenceOptions
from pdlime_widgets.results.curve_set import CurveSet
from pdlime_widgets.results.frames import with_quantity


@expand_options()
class Comparison:
    """Where several models of one task differ, along each feature and row by row.

    Parameters
    ----------
    models : dict of name → model
        From two to six, of any kinds. Each gets the columns of X that it was fitted on, if it knows
        their names. In place of a model, a dict may give its ``model`` with its own ``columns``,
        ``output``, ``threshold``, ``offset``, ``class_names`` or ``method``.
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
        self.context = ComparedModels.of(models, X, {**options, "y": y}, _read)

    def curve(self, feature: Any, *, grid: Any = None) -> CurveSet:
        """Return each model's partial dependence on one feature, on one grid and the same rows.

        Parameters
        ----------
        feature : column name, or position where X has no names
            The feature to fix. A model that does not take it gets a flat curve.
        grid : list of values, or a number of points, optional
            Where to fix it.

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
        asked = {self.context.table.feature(feature): grid}
        return differences.curve_sets(self.context, self._output(), asked)[0]

    def curves(self, features: Iterable[Any] | None = None) -> dict[Any, CurveSet]:
        """Return `curve` for several features, which is quicker than one call for each.

        Parameters
        ----------
        features : list of features, optional
            By default, all that any model takes.

        Returns
        -------
        dict of feature → CurveSet
            In the order asked.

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
        asked = dict.fromkeys(self.context.features if chosen is None else chosen)
        return {s.feature: s for s in differences.curve_sets(self.context, self._output(), asked)}

    def differences(self) -> pd.DataFrame:
        """Rank the features by how much the models' curves differ in shape.

        Returns
        -------
        DataFrame of shape (features, 2 + models)
            ``feature`` and ``difference``, the largest first, and each model's importance. The
            difference is the standard deviation, over the real rows, of one curve minus another;
            of more than two models, the pair furthest apart counts.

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
        rivals, asked = self.context, dict.fromkeys(self.context.features)
        output = self._output()
        frame = differences.ranked(differences.curve_sets(rivals, output, asked, quiet=True))
        return self._naming_class(frame, output)

    def disagreements(self) -> pd.DataFrame:
        """List the rows that get different classes; or, for numbers, the tenth furthest apart.

        Returns
        -------
        DataFrame
            Under X's index, the largest ``gap`` between predictions first: each row's ``position``,
            and each model's prediction and any decision.

        Examples
        --------
        >>> import pandas as pd, pdlime_widgets as pw
        >>> X = pd.DataFrame({"area": [40, 60, 80, 60], "age": [30, 10, 20, 20]})
        >>> models = {"old": lambda X: 3 * X.area, "new": lambda X: 3 * X.area - X.age}
        >>> pw.Comparison(models, X).disagreements()
           position   gap  prediction: old  prediction: new
        0         0  30.0            120.0             90.0
        """
        output = self._output()
        return self._naming_class(differences.disagreements(self.context, output), output)

    def _naming_class(self, frame: pd.DataFrame, output: int) -> pd.DataFrame:
        outputs = self.context.outputs
        return with_quantity(frame, outputs.quantity(output)) if len(outputs) > 1 else frame

    def _output(self) -> int:
        """Begin a call: return which output to compare, with the models as they are now."""
        for model in self.context.models:
            model.context.data.revalidate()
        self.context.check_classes()
        return self.context.outputs.position(self.context.first.target)


def _read(model: Any, X: Any, **options: Any) -> PDContext:
    return PartialDependence(model, X, **options).context
