"""The options that say how to read the model and the table, with their documentation.

To add one, declare it here and use it in `ModelData`. Every engine and widget for tables then
takes it, and lists it in its signature and its docstring.
"""

from collections.abc import Sequence
from typing import Any, TypedDict

from pdlime_widgets.core.progress import Progress
from pdlime_widgets.core.signatures import option_group


@option_group(method="auto")
class TableOptions(TypedDict, total=False):
    """The options that apply only to a model of a table.

    sample_weight : array of shape (rows,), optional
        The weight of each row wherever rows are averaged or drawn at random, and in the model's
        score. Only the proportions matter.
    exposure : array of shape (rows,), or column name, optional
        For a model of rates, the time or size over which each row's ``y`` was totalled. Rows are
        also weighted by it. If it is a column of X, that column is set to 1 and is never varied.
    offset : float, array of shape (rows,), or column name, optional
        The offset, on the link scale, of a model that was fitted with ``base_margin``,
        ``init_score`` or ``offset``. Pass 0 to get the rate at an exposure of 1. If it is a column
        of X, a new row brings its own offset, and the column is a feature only if the model was
        also fitted on it.
    method : {"auto", "model", "trees", "linear"}
        How predictions are computed. "auto" takes the fast path, which works from the model's trees
        or coefficients, wherever that is exact, and calls the model otherwise. "model" always calls
        the model. "trees" and "linear" insist on the fast path, and raise an error that gives the
        reason if it cannot be used.
    categorical : list of features, or boolean mask, optional
        Numeric columns that should be treated as categories.
    one_hot : "auto", None, or dict of name → columns
        Sets of 0/1 columns that each encode one categorical feature, and are varied together.
        "auto" finds them by their common prefix. With None, each column is a feature of its own.
        Engines default to None, and widgets to "auto".
    derived : "auto", None, or dict of column → function of the table
        Columns that are computed from other columns, such as a square or a ratio. They are
        recomputed in every synthetic row, and their effect is credited to their source columns.
        "auto" finds them, and ``{}`` says that there are none. With None, each column is varied
        alone, and a result that this affects carries a notice.
    feature_names : list of str, optional
        Names for the columns of an array, or other names to show for those of a frame.
    """

    sample_weight: Any
    exposure: Any
    offset: Any
    method: str
    categorical: Any
    one_hot: Any
    derived: Any
    feature_names: Sequence[str] | None


@option_group(response="auto", random_state=0)
class ModelOptions(TypedDict, total=False):
    """The options that apply to any model, whether it takes rows, texts or images.

    target : class label or output position, optional
        The class or output to explain. The default is the second class of two, and the first of
        several outputs. With three or more classes, a curve shows the first class, and an
        explanation is of the class predicted for its instance.
    response : {"auto", "raw"}
        Which of a classifier's outputs to explain. "auto" takes the probability if there is one,
        then the decision function, and otherwise whether the class is predicted. "raw" takes the
        decision function or margin. A regressor gives its prediction for both.
    output : {"logits", "values"}, optional
        What a function or a neural network returns. "logits" are turned into probabilities with the
        sigmoid or the softmax. "values" are plain numbers, not class scores.
    threshold : float, optional
        The probability at or above which the target class is the model's decision. By default, the
        model's own ``predict`` decides.
    class_names : list of str, optional
        Names for the classes, in the model's order. If a function returns one column and two names
        are given, that column is read as the probability of the second class.
    batch_size : int, optional
        The largest number of inputs in one call of the model. By default, as many as fit in a fixed
        memory budget.
    n_jobs : int, optional
        How many workers share the rows of a curve, or the instances of a call that takes several.
        As in joblib, -1 uses every core.
    progress : bool or function, optional
        True always shows a progress bar, and False never does. By default, one appears after two
        seconds. A function is called with ``(done, total)`` in place of a bar.
    random_state : int, NumPy generator or None
        The seed of every random draw. The same call gives the same answer, whichever calls came
        before it.
    """

    target: Any
    response: str
    output: str | None
    threshold: float | None
    class_names: Sequence[str] | None
    batch_size: int | None
    n_jobs: int | None
    progress: Progress
    random_state: Any


class ModelDataOptions(TableOptions, ModelOptions, total=False):
    """Every option of `ModelData`."""
