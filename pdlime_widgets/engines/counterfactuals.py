"""`Counterfactuals`, the public engine. The search itself is in `analyses.counterfactuals`."""

from typing import Any, Unpack

from pdlime_widgets.analyses.counterfactuals.finder import Finder
from pdlime_widgets.core.limits import SEARCHED
from pdlime_widgets.core.progress import finish
from pdlime_widgets.core.signatures import expand_options
from pdlime_widgets.data.instances import read_row, read_rows
from pdlime_widgets.models.model_data import ModelData
from pdlime_widgets.models.options import ModelDataOptions
from pdlime_widgets.results.counterfactuals import CounterfactualSet, CounterfactualSummary


@expand_options(derived="auto", without=("sample_weight",))
class Counterfactuals:
    """Finds the fewest and smallest changes to a row that change the model's answer.

    The changes describe the model. They are not advice, and might not work in the real world. No
    answer breaks a rule that every row of X keeps, such as amount ≤ price.

    Parameters
    ----------
    model : fitted estimator, Pipeline, or function
        A function takes a batch of rows like X, and returns numbers of shape (n,) or (n, classes).
        A list of fold models acts as their mean.
    X : pandas or Polars frame, Arrow table, array or sparse matrix of shape (rows, columns)
        The rows, exactly as the model takes them. They give each feature's range, its levels, and
        the scale on which its changes are measured.
    locked : list of features
        Features that never change, not even to follow another feature.
    limits : dict, optional
        How each feature may change: "up", "down", a tuple ``(low, high)`` with None for an open
        end, or a list of the values allowed. By default, a feature stays within its range in X.
    move_with : "auto", None, list of features, or dict of feature → features
        Which features shift along with one that is changed. "auto" takes those that are strongly
        related to it in X, and None takes none. The features in a list all move together, and a
        dict gives the followers of each feature.
    y : array of shape (rows,), optional
        The true labels. With them, the results of a model that scores badly carry a notice.
    target : class label or output position, optional
        The output that is reported, and to which a goal range applies. The default is the
        second class of two, and the first of several outputs. With three or more classes, it is
        the goal's class, or else the predicted one. For a multi-label classifier, it is the label
        that should change.
    **options

    Examples
    --------
    >>> import pandas as pd, pdlime_widgets as pw
    >>> X = pd.DataFrame({"area": [40, 60, 80, 60], "age": [30, 10, 20, 20]})
    >>> engine = pw.Counterfactuals(lambda X: 3 * X.area - X.age, X, locked=["area"])
    >>> engine.find(0, goal=(100, None)).changes
    [{'age': 20}]
    """

    def __init__(
        self,
        model: Any,
        X: Any,
        *,
        locked: Any = (),
        limits: Any = None,
        move_with: Any = "auto",
        y: Any = None,
        **options: Unpack[ModelDataOptions],
    ) -> None:
        data, target = ModelData(model, X, **options), options["target"]
        self._finder = Finder(data, move_with=move_with, target=target).within(locked, limits)
        self._finder.keep_refit_rows_possible()
        self._progress = options["progress"]
        data.check(y)
        data.model.outputs.position(target)  # This raises if the model has no such output.

    def find(
        self, instance: Any, *, goal: Any = None, n: int = 3, max_changes: int = 3
    ) -> CounterfactualSet:
        """Find a few ways to bring one instance to a goal, each of which changes other features.

        Parameters
        ----------
        instance : position or row
            A position in X (not an index label), or a one-row table, a Series, a dict or a list.
        goal : class label, or (low, high), optional
            The class to be decided on, or a range of the output with None for an open end. By
            default, any other decision; a regressor needs a range. For one label of a multi-label
            classifier, 1 gains it and 0 loses it.
        n : int
            The largest number of answers to return.
        max_changes : int
            The largest number of features that one answer changes, not counting followers.

        Returns
        -------
        CounterfactualSet
            ``changes`` lists dicts of feature → new value, the best first, with their
            ``predictions`` and ``distances``. If none is found, the list is empty, and
            ``nearest`` is the attempt that came closest.

        Examples
        --------
        >>> import pandas as pd, pdlime_widgets as pw
        >>> X = pd.DataFrame({"area": [40, 60, 80, 60], "age": [30, 10, 20, 20]})
        >>> pw.Counterfactuals(lambda X: 3 * X.area - X.age, X).find(0, goal=(105, None)).changes
        [{'area': 45}, {'age': 15}]
        """
        finder = self._checked(goal, n, max_changes)
        return finish(finder.steps(read_row(finder.data.table, instance), goal, n, max_changes))

    def find_many(
        self, instances: Any = None, *, goal: Any = None, n: int = 3, max_changes: int = 3
    ) -> CounterfactualSummary:
        """Find counterfactuals for many instances, and summarise which features they change.

        Parameters
        ----------
        instances : list of positions or rows, mask, or table, optional
            The instances to search for. By default, all the rows of X.
        goal : class label, or (low, high), optional
            The class to be decided on, or a range of the output. By default, for each instance, any
            decision other than its own.
        n : int
            The largest number of answers for each instance.
        max_changes : int
            The largest number of features that one answer changes, not counting followers.

        Returns
        -------
        CounterfactualSummary
            ``to_frame()`` has a row for each feature. ``changes``, ``predictions`` and
            ``distances`` describe each instance's best answer, and ``[i]`` is its full result.

        Examples
        --------
        >>> import pandas as pd, pdlime_widgets as pw
        >>> X = pd.DataFrame({"area": [40, 60, 80, 60], "age": [30, 10, 20, 20]})
        >>> engine = pw.Counterfactuals(lambda X: 3 * X.area - X.age, X)
        >>> engine.find_many(X.area < 80, goal=(180, None)).distances
        array([3. , 0.4, 0.7])
        """
        rows = read_rows(self._finder.data.table, instances, limit=SEARCHED)
        finder = self._checked(goal, n, max_changes)
        return finder.find_many(rows, goal, n, max_changes, self._progress)

    def _checked(self, goal: Any, n: int, max_changes: int) -> Finder:
        """Return the finder, after checking a search's arguments against the current model."""
        self._finder.check_sizes(n, max_changes)
        self._finder.data.refresh()
        self._finder.check_goal(goal)
        return self._finder
