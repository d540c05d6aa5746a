"""`ModelData`: the one object that holds a model, its table and their options.

Every engine for tables makes one, and every analysis works from it. A widget that shows several
analyses gives them all the same one, so the model and the table are read once. The options
themselves are declared in `models.options`.
"""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, Unpack

import numpy as np

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.limits import rows_per_batch, slices
from pdlime_widgets.core.notices import Notice, with_advice
from pdlime_widgets.core.options import check_optional_count, check_seed
from pdlime_widgets.core.signatures import expand_options
from pdlime_widgets.core.workers import check_n_jobs
from pdlime_widgets.data.column import CategoryColumn
from pdlime_widgets.data.containers.one_hot import OneHot
from pdlime_widgets.data.derivations import DerivedColumns
from pdlime_widgets.data.derived.declared import read_derived
from pdlime_widgets.data.derived.search import find_derived
from pdlime_widgets.data.derived.sentences import moved_alone, not_followed
from pdlime_widgets.data.derived.shared import SharedDerivedColumns
from pdlime_widgets.data.one_hot import find_one_hot, read_one_hot
from pdlime_widgets.data.positions import check_row_order
from pdlime_widgets.data.relations import Relations
from pdlime_widgets.data.rules.learned import Rules
from pdlime_widgets.data.table import Feature, Table, evenly_spaced
from pdlime_widgets.data.weighting import (
    read_exposure,
    read_offset,
    read_weights,
    scale_to_effective_rows,
)
from pdlime_widgets.models.fast_path import FastPath
from pdlime_widgets.models.libraries import comparable_name
from pdlime_widgets.models.mean_model import read_model
from pdlime_widgets.models.mismatches import Mismatches
from pdlime_widgets.models.offsets import take_offset_column
from pdlime_widgets.models.options import ModelDataOptions
from pdlime_widgets.models.refit import RefitCheck
from pdlime_widgets.models.scoring import Score, Scorer
from pdlime_widgets.models.truth import read_truth

_PROBED_ROWS = 8
"""How many rows the model is first tried on."""

_SCORED_ROWS = 5_000
"""The most rows on which the model is scored against y."""

_SYNTHETIC_SENTINELS = 32
"""How many synthetic rows are predicted, besides a few real ones, to detect a refit."""

_REORDERED_ROWS = 200
"""How many rows are predicted to see whether the order of the columns matters to the model."""


@expand_options()
class ModelData:
    """A model, the table that it is explained on, and what has been learned about the two.

    The constructor reads the options. Call `check` next, so that a model that does not suit the
    table is reported before any analysis starts.

    Attributes
    ----------
    model : Model
    table : Table
        X, with each one-hot set merged into one feature, and its derived columns and weights.
    fast_path : FastPath
        Gives the model's trees or coefficients, where they can be used instead of calling it.
    refits : RefitCheck
        Detects that the model has been refitted in place, which makes cached results stale.
    exposure : ndarray of shape (rows,), or None
    given_weights : ndarray of shape (rows,), or None
        ``sample_weight`` times ``exposure``. ``table.weights`` is the same, scaled to count rows.
    seed, n_jobs
        The options ``random_state`` and ``n_jobs``. The engine keeps ``progress``, because this
        object is sent to worker processes, and a callback may not survive pickling.
    batch_rows : int
        The most rows in one call of the model.
    unmixed : list of int
        Columns whose values all come from one real row in each of the synthetic rows that detect
        a refit. The counterfactual search sets this, so that the model sees no impossible rows.
    """

    def __init__(self, model: Any, X: Any, **options: Unpack[ModelDataOptions]) -> None:
        self.model = read_model(
            model,
            response=options["response"],
            class_names=options["class_names"],
            output=options["output"],
            threshold=options["threshold"],
            target=options["target"],
        )
        self._one_hot_is_left_out = options["one_hot"] is None
        self._derived_is_left_out = options["derived"] is None
        self.table, self.exposure = self._read_table(model, X, options)
        self.given_weights = self._read_weights(options["sample_weight"])
        if self.given_weights is not None:
            self.table.weights = scale_to_effective_rows(self.given_weights)
        if options["derived"] is not None:
            self.table = self.table.with_derived(self._read_derived(options["derived"]))
        self.model.table = self.table

        self.seed = check_seed(options["random_state"])
        batch_size = check_optional_count("batch_size", options["batch_size"])
        self.batch_rows = rows_per_batch(self.table.container.row_bytes, batch_size)
        self.n_jobs = check_n_jobs(options["n_jobs"])

        self.unmixed: list[int] = []
        self._sentinels: tuple[np.ndarray, Table] | None = None
        self.refits = RefitCheck(self.model, self._predict_sentinels, self.table.n_rows)
        self.fast_path = FastPath(self.model, self.table, self.refits, options["method"])

    def check(self, y: Any) -> None:
        """Raise an InputError unless the model can predict X, and read the true labels, if any."""
        table = self.table
        # Building the fast path already compares it with the model's predictions on X.
        if self.fast_path.try_reading_now():
            self.model.check_options()
        else:
            n_rows = min(table.n_rows, _PROBED_ROWS, self.batch_rows)
            self.model.probe(table.batch, n_rows, table.offset)
        self._check_column_order()
        if y is None or (truth := read_truth(y, table.n_rows, self.model)) is None:
            return
        check_row_order("y", y, table.container.native)
        if self.exposure is not None and truth.ndim == 2:
            # y holds totals, and the model predicts rates.
            truth = truth / np.where(self.exposure > 0, self.exposure, np.nan)[:, None]
        self.refits.scorer = Scorer(
            self.model,
            partial(self.predict, table),
            partial(self.decide, table),
            truth,
            most=_SCORED_ROWS,
            seed=self.seed,
            noun="row",
            weights=self.given_weights,
            rates=self.exposure is not None,
        )

    # Predictions

    def predict(self, table: Table, rows: np.ndarray | None = None) -> np.ndarray:
        """Return the model's outputs for rows of a table like X, with shape (rows, outputs)."""
        return self._in_batches(self.model.predict, table, rows)

    def decide(self, table: Table, rows: np.ndarray | None, predictions: np.ndarray) -> np.ndarray:
        """Return the position of the class decided for each row, given what `predict` returned."""
        rows = np.arange(table.n_rows) if rows is None else rows
        decisions = [
            self.model.decide(
                predictions[batch], partial(table.batch, rows[batch]), table.offsets(rows[batch])
            )
            for batch in slices(len(rows), self.batch_rows)
        ]
        return np.concatenate(decisions)

    # Refits and the score

    def refresh(self) -> int:
        """Check whether the model has been refitted, and return a count of the refits seen so far.

        The score and the fast path describe the model as it was at the latest check.
        """
        return self.refits.refresh()

    def revalidate(self, *, scored: bool = True) -> None:
        """Make the cheapest check for a refit that an engine's next result needs.

        Unlike `refresh`, this calls the model only if there is a score to keep up to date.
        ``scored`` says whether the result reports that score.
        """
        if scored and self.scorer is not None:
            self.refits.refresh()
        elif self.refits.has_checked:
            self.refits.check_fingerprint()
        else:
            self.model.reread()

    @property
    def scorer(self) -> Scorer | None:
        """What compares the model's predictions with y, or None if there is no y."""
        return self.refits.scorer

    @property
    def score(self) -> Score | None:
        """The model's score against y at the latest `refresh`, or None if there is no y."""
        return self.scorer.score if self.scorer else None

    # How the columns depend on each other

    @cached_property
    def relations(self) -> Relations:
        return Relations(self.table, self.seed)

    @cached_property
    def rules(self) -> Rules:
        """The rules that every real row keeps, such as amount ≤ price."""
        return Rules(self.table, self.relations.sample)

    def partners(self, feature: Feature) -> list[Feature]:
        """Return the features that are strongly related to this one, the strongest first."""
        related = (i for j in feature.columns for i in self.relations.partners(j))
        partners = dict.fromkeys(map(self.table.feature_at, related))
        return [other for other in partners if other != feature]

    @cached_property
    def unfollowed(self) -> DerivedColumns:
        """The derived columns in X that are not recomputed because ``derived`` was left out."""
        return find_derived(self.table) if self._derived_is_left_out else DerivedColumns()

    def with_derived(self, derived: DerivedColumns) -> "ModelData":
        """Return a copy in which exactly these columns are recomputed from their sources."""
        other = copy.copy(self)
        for cached in ("relations", "rules", "mismatches", "unfollowed"):
            vars(other).pop(cached, None)
        table = self.table.with_derived(derived)
        vars(other).update(table=table, _derived_is_left_out=False, _sentinels=None)
        other.refits = RefitCheck(self.model, other._predict_sentinels, table.n_rows)  # noqa: SLF001
        other.refits.scorer = self.scorer
        other.fast_path = self.fast_path.for_table(table, other.refits)
        return other

    # Notices

    @cached_property
    def mismatches(self) -> Mismatches:
        return Mismatches(self.model.estimator, self.table, self.refits, self.predict)

    @property
    def notices(self) -> tuple[Notice, ...]:
        """The notices about X, the model and its score, which every result carries."""
        about_x = (mismatch.notice for mismatch in self.mismatches.of_x())
        return (*about_x, *self.model.notices, *(self.score.notices if self.score else ()))

    def notices_on(self, varied: Iterable[Sequence[int]]) -> list[Notice]:
        """Return the notices for a result that varies some columns, about how those were read.

        Each item of ``varied`` lists the positions of columns that are changed together.
        """
        varied = list(varied)
        columns = [j for together in varied for j in together]
        return [
            *not_followed(self.table, self.unfollowed, varied),
            *moved_alone(self.table, varied),
            *self.mismatches.notices_on(columns),
            *self._broken_one_hot_notice(varied),
            *self._numbers_as_text_notices(columns),
        ]

    def _broken_one_hot_notice(self, varied: list[Sequence[int]]) -> Iterator[Notice]:
        """Yield one notice if only some of the columns of a one-hot set are varied."""
        for one_hot in self._unmerged_one_hot:
            dummies = set(one_hot.columns)
            if any(0 < len(dummies & set(together)) < len(dummies) for together in varied):
                a, b = (self.table.names[j] for j in one_hot.columns[:2])
                finding = (
                    f"{a}, {b}{', …' * (len(dummies) > 2)} are the levels of {one_hot.name}, so "
                    "changing one alone makes rows that cannot exist, and the result can mislead"
                )
                yield with_advice("one_hot", finding, "pass one_hot='auto'")
                return

    @cached_property
    def _unmerged_one_hot(self) -> list[OneHot]:
        return find_one_hot(self.table) if self._one_hot_is_left_out else []

    def _numbers_as_text_notices(self, columns: list[int]) -> Iterator[Notice]:
        if self.table.is_sparse:
            return
        for column in map(self.table.column, columns):
            if isinstance(column, CategoryColumn) and column.numbers_as_text:
                finding = f"{column.name} holds numbers as text, so their order is ignored"
                advice = "convert it with pd.to_numeric, or list it in categorical if it is one"
                yield with_advice("numbers_as_text", finding, advice)

    # Reading the user's arguments

    def _read_table(
        self, model: Any, X: Any, options: ModelDataOptions
    ) -> tuple[Table, np.ndarray | None]:
        """Return X as a table with its one-hot sets and offsets, and each row's exposure."""
        model_categories = self.model.adapter.categories
        table = Table(
            X,
            feature_names=options["feature_names"],
            categorical=options["categorical"],
            model_categories=model_categories,
        )
        table, offset = take_offset_column(table, options["offset"], model, model_categories)
        exposure, exposure_column = read_exposure(options["exposure"], table)
        table = table.merged(read_one_hot(table, options["one_hot"]), exposure_column)
        table.offset = read_offset(offset, table, exposure)
        if offset is not None and self.model.adapter.call_with_offset is None:
            raise InputError(
                f"{self.model.name} takes no offset. That is for a boosted or generalized linear "
                "model of one score that was fitted with one; for a rate, pass exposure."
            )
        return table, exposure

    def _read_weights(self, sample_weight: Any) -> np.ndarray | None:
        """Return ``sample_weight`` times the exposure, or whichever of the two was given."""
        if sample_weight is None:
            return self.exposure
        weights = read_weights("sample_weight", sample_weight, self.table)
        if self.exposure is None:
            return weights
        return read_weights("exposure", weights * self.exposure, self.table)

    def _read_derived(self, derived: Any) -> DerivedColumns:
        # A comparison reads the derived columns once, on the table that all its models share.
        if isinstance(derived, SharedDerivedColumns):
            return derived.for_table(self.table)
        return read_derived(self.table, derived)

    def _check_column_order(self) -> None:
        """Refuse X if its columns are out of order and that changes the model's predictions.

        Some libraries record their columns' names when fitted, but then take columns by position.
        """
        table, fitted_columns = self.table, self.model.adapter.columns
        names = [comparable_name(name) for name in table.container.names or ()]
        fitted = [] if fitted_columns is None else list(map(comparable_name, fitted_columns))
        positions = {name: j for j, name in enumerate(names)}
        in_order = all(positions.get(name, j) == j for j, name in enumerate(fitted))
        if len(names) != len(fitted) or in_order:
            return
        # Columns whose names the model does not know fill the remaining positions, in X's order.
        renamed = (j for j, name in enumerate(names) if name not in set(fitted))
        order = [
            table.inputs.keys[positions[name] if name in positions else next(renamed)]
            for name in fitted
        ]
        rows = evenly_spaced(np.arange(table.n_rows), min(_REORDERED_ROWS, self.batch_rows))
        batch = table.batch(rows)
        reordered = batch.select(order) if hasattr(batch, "select") else batch[order]
        try:
            outputs = [self.model.predict_undiagnosed(one, len(rows)) for one in (batch, reordered)]
        except Exception:  # If the model fails on either order, then the order matters.
            outputs = []
        if not outputs or not np.allclose(outputs[0], outputs[1]):
            raise InputError(
                "X has the columns that the model was fitted on in another order, and the model "
                f"takes them by position. Pass X[{order!r:.300}]."
            )

    def _in_batches(
        self, predict: Callable[..., np.ndarray], table: Table, rows: np.ndarray | None
    ) -> np.ndarray:
        rows = np.arange(table.n_rows) if rows is None else rows
        batches = (rows[batch] for batch in slices(len(rows), self.batch_rows))
        return np.vstack([predict(table.batch(b), len(b), table.offsets(b)) for b in batches])

    def _predict_sentinels(self, rows: np.ndarray) -> np.ndarray:
        """Predict the sentinels: the rows whose predictions are watched to detect a refit.

        Synthetic rows, mixed from the values of real ones, are added to the rows asked for. A
        model that memorises X would give the same predictions for real rows after a refit.
        """
        table = self.table
        if self._sentinels is None or self._sentinels[0] is not rows:
            real = np.union1d(rows, evenly_spaced(np.arange(table.n_rows), _PROBED_ROWS))
            shape = _SYNTHETIC_SENTINELS, table.n_columns
            donors = np.random.default_rng(0).integers(len(real), size=shape)
            donors[:, self.unmixed] = donors[:, self.unmixed[:1]]
            self._sentinels = rows, table.like(table.take(real).with_mixed_rows(donors))
        try:
            with np.errstate(all="ignore"):
                return self._in_batches(self.model.predict_undiagnosed, self._sentinels[1], None)
        except Exception:  # The model may refuse synthetic rows that no analysis would give it.
            return self.predict(table, rows)
