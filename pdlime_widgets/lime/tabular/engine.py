"""The LIME engine for tables."""

from collections.abc import Sequence
from typing import Any

from pdlime_widgets.core.features import read_groups
from pdlime_widgets.core.model_data import ModelData
from pdlime_widgets.core.options import check_choice
from pdlime_widgets.core.progress import Progress
from pdlime_widgets.lime.engine import Lime
from pdlime_widgets.lime.tabular.explainer import SAMPLERS, TabularExplainer
from pdlime_widgets.trees import Route


class TabularLime(Lime[TabularExplainer]):
    """Explains single predictions of a model on a table.

    Parameters
    ----------
    model : fitted estimator, Pipeline, or function from a batch of rows to numbers
    X : pandas or Polars frame, array or sparse matrix of shape (rows, columns)
        Exactly as the model takes it. Replacement values are drawn from it.
    sampling : {"local", "bins", "gaussian"}
        Keep or replace each of the instance's values; ask whether a draw from all of X falls in
        the instance's quartile, as the `lime` package does; or measure slopes near the instance.
    kernel_width : float, optional
        σ in exp(−D² / σ²). By default 0.85; for bins, √2 × 0.75 √columns.
    n_samples : int, optional
        By default 2,048 (5,000 for bins), or more for wide tables.
    selection : {"lasso_path", "forward", "largest"}
        How to choose the K features.
    ridge : float
        The L2 penalty on the weights. 0 is plain weighted least squares.
    groups : "auto", list of lists of features, or dict of name → features, optional
        Columns to keep or replace together. "auto" groups strongly related ones.
    y, target, response, method, categorical, feature_names, class_names, batch_size, n_jobs, \
progress, random_state
        As for `PartialDependence`.
    """

    def __init__(
        self,
        model: Any,
        X: Any,
        *,
        sampling: str = "local",
        kernel_width: float | None = None,
        n_samples: int | None = None,
        selection: str = "lasso_path",
        ridge: float = 0.0,
        groups: Any = None,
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
        check_choice("sampling", sampling, tuple(SAMPLERS))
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
        data.check(y)
        data.model.outputs.position(target)
        features = read_groups(data, groups)
        self.explainer = TabularExplainer(
            data,
            Route(data, method),
            features,
            sampling=sampling,
            kernel_width=kernel_width,
            n_samples=n_samples,
            selection=selection,
            ridge=ridge,
            target=target,
            n_jobs=n_jobs,
            progress=progress,
        )
