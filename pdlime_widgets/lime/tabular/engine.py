"""The LIME engine for tables."""

import copy
from collections.abc import Sequence
from typing import Any

from pdlime_widgets.core.instances import read_instance, split_instances
from pdlime_widgets.core.notices import Notice
from pdlime_widgets.core.options import check_choice, check_position, is_integer
from pdlime_widgets.core.progress import Progress
from pdlime_widgets.core.subject import Subject
from pdlime_widgets.core.table import sample_rows
from pdlime_widgets.lime.engine import Lime
from pdlime_widgets.lime.surrogate import Survey
from pdlime_widgets.lime.tabular.bins import BinsSampler
from pdlime_widgets.lime.tabular.gaussian import GaussianSampler
from pdlime_widgets.lime.tabular.groups import read_groups
from pdlime_widgets.lime.tabular.local import LocalSampler
from pdlime_widgets.lime.tabular.sampler import Sampler
from pdlime_widgets.trees import Route

_SAMPLERS: dict[str, type[Sampler]] = {
    "local": LocalSampler,
    "bins": BinsSampler,
    "gaussian": GaussianSampler,
}
_PICK_CANDIDATES = 500


class TabularLime(Lime):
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
        self._sampling = check_choice("sampling", sampling, tuple(_SAMPLERS))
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
        subject.check(y)
        subject.model.outputs.position(target)
        self._sampler = _SAMPLERS[sampling](
            subject, read_groups(subject, groups), Route(subject, method)
        )
        super().__init__(
            subject.model,
            kernel_width=self._sampler.default_width if kernel_width is None else kernel_width,
            n_samples=n_samples,
            selection=selection,
            ridge=ridge,
            target=target,
            n_jobs=n_jobs,
            progress=progress,
        )

    def _survey(self, instance: Any, kernel_width: float, n_features: int | None) -> Survey:
        row = read_instance(self._subject.table, instance)
        return self._sampler.survey(row, kernel_width, self._n_samples, n_features, self._progress)

    def _rescore(self) -> None:
        self._subject.rescore()

    def _grouped(self) -> "TabularLime":
        """Return this engine with related columns grouped."""
        other, sampler = copy.copy(self), self._sampler
        groups = read_groups(self._subject, "auto")
        other._sampler = type(sampler)(self._subject, groups, sampler.route)
        return other

    def _redrawn(self, number: int) -> "TabularLime":
        other = copy.copy(self)
        other._sampler = self._sampler.redrawn(number)
        return other

    def _split(self, instances: Any) -> list[Any]:
        return split_instances(instances)

    def _candidates(self, instances: Any) -> tuple[list[Any], Sequence[int], tuple[Notice, ...]]:
        n_rows = self._subject.table.n_rows
        if instances is not None:
            items = self._split(instances)
            if not all(map(is_integer, items)):
                return items, range(len(items)), ()
            rows = [check_position(item, n_rows) for item in items]
            return rows, rows, ()
        rows = sample_rows(n_rows, _PICK_CANDIDATES, self._subject.seed).tolist()
        message = (
            f"These were picked from a random {len(rows):,} of {n_rows:,} rows: "
            "pass instances to choose among others."
        )
        return rows, rows, (Notice("sampled_rows", message),) if len(rows) < n_rows else ()
