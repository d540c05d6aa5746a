"""A model together with its table: what the tabular engines start from."""

import copy
from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from typing import Any, Unpack

import numpy as np

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.limits import rows_per_batch, slices
from pdlime_widgets.core.notices import Notice, with_advice
from pdlime_widgets.core.options import check_optional_count, check_seed
from pdlime_widgets.core.parallel import check_n_jobs
from pdlime_widgets.core.signatures import expand_options
from pdlime_widgets.data.column import CategoryColumn
from pdlime_widgets.data.containers.one_hot import OneHot
from pdlime_widgets.data.derived.columns import DerivedColumns
from pdlime_widgets.data.derived.declared import read_derived
from pdlime_widgets.data.derived.search import find_derived
from pdlime_widgets.data.derived.sentences import moved_alone, not_followed
from pdlime_widgets.data.derived.shared import OfOneModel
from pdlime_widgets.data.features import Feature
from pdlime_widgets.data.one_hot import find_one_hot, read_one_hot
from pdlime_widgets.data.positions import check_row_order
from pdlime_widgets.data.relations import Relations
from pdlime_widgets.data.rules.learned import Rules
from pdlime_widgets.data.table import Table, evenly_spaced
from pdlime_widgets.data.weighting import in_rows, read_exposure, read_offset, read_weights
from pdlime_widgets.models.fast_path import FastPath
from pdlime_widgets.models.mismatches import Mismatches
from pdlime_widgets.models.model import Model
from pdlime_widgets.models.offsets import take_offset_column
from pdlime_widgets.models.options import ModelDataOptions
from pdlime_widgets.models.refit import RefitCheck
from pdlime_widgets.models.scoring import Score, Scorer
from pdlime_widgets.models.truth import read_truth

_PROBED_ROWS = 8
_SCORED_ROWS = 5_000
_MIXED_SENTINELS = 32
_REORDERED_ROWS = 200


@expand_options()
class ModelData:
    """An engine calls `check` at once, so that a mismatch is named before any work.

    Attributes
    ----------
    exposure : ndarray of shape (rows,), or None
    given_weights : ndarray of shape (rows,), or None
        ``sample_weight`` times ``exposure``. ``table.weights`` is the same, scaled to count rows.
    unmixed : list of int
        The columns that stay together in the synthetic rows with which a refit is looked for.
    """

    def __init__(self, model: Any, X: Any, **options: Unpack[ModelDataOptions]) -> None:
        self.model = Model(
            model,
            response=options["response"],
            class_names=options["class_names"],
            output=options["output"],
            threshold=options["threshold"],
            target=options["target"],
        )
        encoded = self.model.adapter.categories
        table = Table(
            X,
            feature_names=options["feature_names"],
            categorical=options["categorical"],
            encoded=encoded,
        )
        table, offset = take_offset_column(table, options["offset"], model, encoded)
        self.exposure, held = read_exposure(options["exposure"], table)
        self._finds_one_hot = options["one_hot"] is None
        self.table = self.model.table = table = table.merged(
            read_one_hot(table, options["one_hot"]), held
        )
        table.offset = read_offset(offset, table, self.exposure)
        if offset is not None and self.model.adapter.shifted is None:
            raise InputError(
                f"{self.model.name} takes no offset. That is for an XGBoost, LightGBM, CatBoost or "
                "statsmodels model of one score; for a rate, pass exposure."
            )
        self.given_weights = self._read_weights(options["sample_weight"])
        derived = options["derived"]
        self._derived_is_left_out = derived is None
        if derived is not None:
            self.table = self.model.table = table = table.with_derived(self._read_derived(derived))
        self.seed = check_seed(options["random_state"])
        batch_size = check_optional_count("batch_size", options["batch_size"])
        self.batch_rows = rows_per_batch(table.container.row_bytes, batch_size)
        self.n_jobs, self.progress = check_n_jobs(options["n_jobs"]), options["progress"]
        self.refits = RefitCheck(self.model, self._predict_sentinels, table.n_rows)
        self._sentinels: tuple[np.ndarray, Table] | None = None
        self.unmixed: list[int] = []
        self.fast_path = FastPath(self.model, table, self.refits, options["method"])

    def _read_derived(self, derived: Any) -> DerivedColumns:
        # A comparison has read them already, on the table that its models share.
        return (
            derived.for_table(self.table)
            if isinstance(derived, OfOneModel)
            else read_derived(self.table, derived)
        )

    @cached_property
    def found_derived(self) -> DerivedColumns:
        """The derived columns that X itself shows, whether or not they are followed."""
        return find_derived(self.table)

    @property
    def unfollowed(self) -> DerivedColumns:
        """The derived columns that move by themselves because the user left ``derived`` out."""
        return self.found_derived if self._derived_is_left_out else DerivedColumns()

    def with_derived(self, derived: DerivedColumns) -> "ModelData":
        """Return the same model, rows and y, with these columns following their sources."""
        other = copy.copy(self)
        for learned in ("relations", "rules", "mismatches"):
            vars(other).pop(learned, None)
        table = self.table.with_derived(derived)
        vars(other).update(table=table, _derived_is_left_out=False, _sentinels=None)
        other.refits = RefitCheck(self.model, other._predict_sentinels, table.n_rows)  # noqa: SLF001
        other.refits.scorer = self.scorer
        other.fast_path = self.fast_path.for_table(table, other.refits)
        return other

    def _read_weights(self, sample_weight: Any) -> np.ndarray | None:
        weights = self.exposure
        if sample_weight is not None:
            own = read_weights("sample_weight", sample_weight, self.table)
            weights = (
                own if weights is None else read_weights("exposure", own * weights, self.table)
            )
        if weights is not None:
            self.table.weights = in_rows(weights)
        return weights

    def check(self, y: Any) -> None:
        """Try the model on X, unless the fast path has shown that it works, and read y."""
        table = self.table
        if self.fast_path.proves_model():
            self.model.check_options()
        else:
            n = min(table.n_rows, _PROBED_ROWS, self.batch_rows)
            self.model.probe(table.batch, n, table.offset)
        self._check_order()
        if y is None or (truth := read_truth(y, table.n_rows, self.model)) is None:
            return
        check_row_order("y", y, table.container.native)
        weights, exposure = self.given_weights, self.exposure
        if exposure is not None and truth.ndim == 2:
            truth = truth / np.where(exposure > 0, exposure, np.nan)[:, None]
        predict, decide = partial(self.predict, table), partial(self.decide, table)
        self.refits.scorer = Scorer(
            self.model,
            predict,
            decide,
            truth,
            most=_SCORED_ROWS,
            seed=self.seed,
            noun="row",
            weights=weights,
            rates=exposure is not None,
        )

    def _check_order(self) -> None:
        """Some libraries take columns by position, whatever their names say."""
        table, fitted = self.table, self.model.adapter.columns
        # LightGBM writes a space as an underscore.
        own, known = (
            [str(name).replace(" ", "_") for name in names]
            for names in (table.container.names or (), () if fitted is None else fitted)
        )
        places = {name: j for j, name in enumerate(own)}
        if len(own) != len(known) or all(places.get(name, j) == j for j, name in enumerate(known)):
            return
        renamed = iter(j for j, name in enumerate(own) if name not in set(known))
        order = [table.inputs.keys[places[n] if n in places else next(renamed)] for n in known]
        rows = evenly_spaced(np.arange(table.n_rows), min(_REORDERED_ROWS, self.batch_rows))
        batch = table.batch(rows)
        reordered = batch[order] if not hasattr(batch, "select") else batch.select(order)
        try:
            answers = [self.model.predict_plainly(one, len(rows)) for one in (batch, reordered)]
        except Exception:
            answers = []
        if not answers or not np.allclose(answers[0], answers[1]):
            raise InputError(
                "X has the columns that the model was fitted on in another order, and the model "
                f"takes them by position. Pass X[{order!r:.300}]."
            )

    def predict(self, table: Table, rows: np.ndarray | None = None) -> np.ndarray:
        """Return the model's outputs for rows of a table like X, shape (rows, outputs)."""
        return self._in_batches(self.model.predict, table, rows)

    def _in_batches(self, predict: Any, table: Table, rows: np.ndarray | None) -> np.ndarray:
        rows = np.arange(table.n_rows) if rows is None else rows
        parts = (rows[part] for part in slices(len(rows), self.batch_rows))
        return np.vstack([predict(table.batch(p), len(p), table.offsets(p)) for p in parts])

    def decide(self, table: Table, rows: np.ndarray | None, predictions: np.ndarray) -> np.ndarray:
        """Return the classes that a classifier decides on, as positions, given its outputs."""
        rows = np.arange(table.n_rows) if rows is None else rows
        return np.concatenate(
            [
                self.model.decide(
                    predictions[at], partial(table.batch, rows[at]), table.offsets(rows[at])
                )
                for at in slices(len(rows), self.batch_rows)
            ]
        )

    def refresh(self) -> int:
        """Look for a refit now, and return a version that rises with each one noticed.

        The score and the trees are as of the last look: nothing else checks the model.
        """
        return self.refits.refresh()

    def revalidate(self, *, scored: bool = True) -> None:
        """Begin an engine's call: `refresh`, but only as far as something kept could be stale.

        ``scored`` says whether the call reports the score.
        """
        if scored and self.scorer is not None:
            self.refits.refresh()
        elif self.refits.has_looked:
            self.refits.compare_structure()
        else:
            self.model.reread()

    @property
    def scorer(self) -> Scorer | None:
        """None unless there is a y to compare with."""
        return self.refits.scorer

    @property
    def score(self) -> Score | None:
        """As of the last `refresh`."""
        return self.scorer.score if self.scorer else None

    @property
    def notices(self) -> tuple[Notice, ...]:
        """Those that every result carries."""
        of_x = (mismatch.notice for mismatch in self.mismatches.of_x())
        return (*of_x, *self.model.notices, *(self.score.notices if self.score else ()))

    @cached_property
    def mismatches(self) -> Mismatches:
        return Mismatches(self.model.estimator, self.table, self.refits, self.predict)

    def notices_on(self, varied: Iterable[Sequence[int]]) -> list[Notice]:
        """Return doubts about how columns were read. Each of ``varied`` is changed as one."""
        varied = list(varied)
        found = not_followed(self.table, self.unfollowed, varied) + moved_alone(self.table, varied)
        found += self.mismatches.notices_on(j for columns in varied for j in columns)
        for one in self._split_one_hot:
            if any(0 < len({*one.columns} & {*columns}) < len(one.columns) for columns in varied):
                a, b = (self.table.names[j] for j in one.columns[:2])
                finding = (
                    f"{a}, {b}{', …' * (len(one.columns) > 2)} are the levels of {one.name}, so "
                    "changing one alone puts rows in two levels, or in none"
                )
                found.append(with_advice("one_hot", finding, "pass one_hot='auto'"))
                break
        for j in () if self.table.is_sparse else (j for columns in varied for j in columns):
            column = self.table.column(j)
            if isinstance(column, CategoryColumn) and column.numbers_as_text:
                finding = f"{column.name} holds numbers as text, so it is taken as a category"
                advice = "convert it with pd.to_numeric, or list it in categorical if it is one"
                found.append(with_advice("numbers_as_text", finding, advice))
        return found

    @cached_property
    def _split_one_hot(self) -> list[OneHot]:
        return find_one_hot(self.table) if self._finds_one_hot else []

    @cached_property
    def relations(self) -> Relations:
        return Relations(self.table, self.seed)

    @cached_property
    def rules(self) -> Rules:
        """The orders and pairings that every real row keeps."""
        return Rules(self.table, self.relations.sample)

    def partners(self, feature: Feature) -> list[Feature]:
        """Return the features strongly related to this one, the strongest first."""
        related = (i for j in feature.columns for i in self.relations.partners(j))
        partners = dict.fromkeys(map(self.table.feature_at, related))
        return [other for other in partners if other != feature]

    def _predict_sentinels(self, rows: np.ndarray) -> np.ndarray:
        """Add rows mixed from others: a model that memorises X can change only off the data."""
        table = self.table
        if self._sentinels is None or self._sentinels[0] is not rows:
            real = np.union1d(rows, evenly_spaced(np.arange(table.n_rows), _PROBED_ROWS))
            shape = _MIXED_SENTINELS, table.n_columns
            donors = np.random.default_rng(0).integers(len(real), size=shape)
            donors[:, self.unmixed] = donors[:, self.unmixed[:1]]
            self._sentinels = rows, table.like(table.take(real).with_mixed_rows(donors))
        try:
            with np.errstate(all="ignore"):
                return self._in_batches(self.model.predict_plainly, self._sentinels[1], None)
        except Exception:  # The model may refuse made-up rows that the user's calls never make.
            return self.predict(table, rows)
