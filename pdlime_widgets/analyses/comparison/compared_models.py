"""Sets up several models for comparison on one table.

X holds every column that any of the models takes. Each model gets a table of its own columns, and
is read as it would be alone. This module chooses those columns, translates features between the
whole table and each model's, and matches up the models' classes.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.core.errors import InputError, errors_about
from pdlime_widgets.core.formatting import join_words, printable
from pdlime_widgets.core.options import check_seed
from pdlime_widgets.data.containers import select_columns
from pdlime_widgets.data.derived.declared import read_derived
from pdlime_widgets.data.derived.shared import SharedDerivedColumns, other_sources_of
from pdlime_widgets.data.one_hot import read_one_hot
from pdlime_widgets.data.table import Feature, Table
from pdlime_widgets.data.weighting import read_exposure
from pdlime_widgets.fastpath.pipeline import FirstColumns
from pdlime_widgets.models.libraries import adapt, comparable_name
from pdlime_widgets.models.libraries.folds import is_cross_validation
from pdlime_widgets.models.libraries.wrappers import OnFirstColumns
from pdlime_widgets.models.offsets import is_fitted_on
from pdlime_widgets.models.outputs import Outputs

MOST_MODELS = 6
_PER_MODEL_KEYS = ("columns", "output", "threshold", "offset", "class_names", "method")
"""What a dict that is passed in place of a model may hold, besides ``model``."""


@dataclass(frozen=True, eq=False)
class ComparedModel:
    """One of the models in a comparison.

    Attributes
    ----------
    name
        Its key in the user's dict.
    context : PDContext
        The model, with a table of only the columns that it takes.
    classes : sequence of int
        For each output of the first model, the position of the same output in this model.
    whole : Table
        All of X.
    """

    name: Any
    context: PDContext
    classes: Sequence[int]
    whole: Table

    @property
    def title(self) -> str:
        return printable(str(self.name))

    def model_feature(self, feature: Feature) -> Feature | None:
        """Translate a feature of the whole table into this model's, or None if it lacks it."""
        return self._features_by_key.get(_stable_key(self.whole, feature.position))

    def table_feature(self, j: int) -> Feature:
        """Return the feature of the whole table that is at position j in this model's table."""
        return self.whole.feature(_stable_key(self.context.table, j))

    def for_output(self, output: int) -> PDContext:
        """Return this model's context, with the first model's output at that position as target."""
        target = self.context.data.model.outputs.target(self.classes[output])
        return replace(self.context, target=target)

    @cached_property
    def _features_by_key(self) -> dict[Any, Feature]:
        table = self.context.table
        features = map(table.feature_at, range(table.n_columns))
        return {_stable_key(table, feature.position): feature for feature in features}


@dataclass(frozen=True, eq=False)
class ComparedModels:
    """The models of a comparison, and the ``table`` that is all of X.

    Outputs and classes are named and ordered as the first model has them.
    """

    table: Table
    models: Sequence[ComparedModel]

    @classmethod
    def of(
        cls, models: Any, X: Any, options: Mapping[str, Any], read: Callable[..., PDContext]
    ) -> "ComparedModels":
        """Check the user's models against X and against each other.

        ``read(model, X, **options)`` is called for each model, with its own columns and options.
        """
        entries = _read_entries(models)
        # Without one fixed seed, random_state=None would give each model other rows to average.
        options = {**options, "random_state": check_seed(options["random_state"])}
        split = _TableSplit(X, entries, options)

        contexts: dict[Any, PDContext] = {}
        for name in entries:
            model, model_X, model_options = split.arguments_for(name)
            try:
                with errors_about(name):
                    contexts[name] = read(model, model_X, **model_options)
            except InputError:
                # If y suits only the first model, the real fault is that the two do not compare.
                if contexts:
                    with errors_about(name):
                        without_y = read(model, model_X, **model_options | {"y": None})
                    _match_outputs(next(iter(contexts.items())), (name, without_y))
                raise

        table, first = split.whole_table(contexts), next(iter(contexts.items()))
        compared = [
            ComparedModel(name, context, _match_outputs(first, (name, context)), table)
            for name, context in contexts.items()
        ]
        return cls(table, compared)

    @property
    def first(self) -> PDContext:
        return self.models[0].context

    @property
    def outputs(self) -> Outputs:
        return self.first.data.model.outputs

    @cached_property
    def features(self) -> list[Feature]:
        """The features of the whole table that at least one model takes."""
        return [
            feature
            for feature in self.table.features
            if any(model.model_feature(feature) for model in self.models)
        ]

    @property
    def version(self) -> int:
        """A count that rises whenever a refit of any of the models is detected."""
        return sum(model.context.data.refits.version for model in self.models)

    def refresh(self) -> int:
        """Check whether any model has been refitted, and return the `version`."""
        for model in self.models:
            model.context.data.refresh()
        self.check_classes()
        return self.version

    def check_classes(self) -> None:
        """Raise an InputError if a refit has changed a model's classes or their order."""
        first = self.models[0].name, self.first
        for model in self.models:
            if _match_outputs(first, (model.name, model.context)) != model.classes:
                raise InputError(f"{model.title} has other classes now. Compare the models again.")

    def predict(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return every model's outputs and decisions for some rows of X.

        The outputs have shape (rows, models, outputs). The decisions are positions among the
        classes, with shape (rows, models), and are all 0 unless the models are classifiers.
        """
        predictions, decisions = [], np.zeros((len(rows), len(self.models)), dtype=np.intp)
        for k, model in enumerate(self.models):
            data = model.context.data
            outputs = data.predict(data.table, rows)
            predictions.append(outputs[:, model.classes])
            if self.outputs.classifies:
                decisions[:, k] = np.argsort(model.classes)[data.decide(data.table, rows, outputs)]
        return np.stack(predictions, axis=1), decisions


class _TableSplit:
    """Shares out the columns of X, and the options that refer to columns, among the models.

    Those options are read once, on the whole of X, so that all the models agree on them.
    """

    def __init__(
        self, X: Any, entries: Mapping[Any, Mapping[str, Any]], options: Mapping[str, Any]
    ) -> None:
        self._X, self._options = X, options
        self._naming = {name: options[name] for name in ("feature_names", "categorical")}
        self._plain = plain = Table(X, **self._naming)
        self._entries = {name: dict(entry) for name, entry in entries.items()}
        self._columns: dict[Any, list[int]] = {}
        for name, entry in self._entries.items():
            with errors_about(name):
                self._columns[name] = _columns_taken(plain, entry)
                self._resolve_offset(entry, self._columns[name])

        self._exposure, self._exposure_column = read_exposure(options["exposure"], plain)
        # A one-hot set is one feature only if each model takes all of its columns, or none.
        self._one_hot = [
            one_hot
            for one_hot in read_one_hot(plain, options["one_hot"])
            if all(
                len({j in columns for j in one_hot.columns}) == 1
                for columns in self._columns.values()
            )
        ]
        self._merged = plain.merged(self._one_hot, self._exposure_column)
        if options["derived"] is not None:
            self._merged = self._merged.with_derived(read_derived(self._merged, options["derived"]))

    def arguments_for(self, name: Any) -> tuple[Any, Any, dict[str, Any]]:
        """Return a model, its columns of X, and the options restated for those columns."""
        plain, entry, columns = self._plain, self._entries[name], self._columns[name]
        model = entry["model"]
        # A model of log_income depends on income too. So its table gets that column at the end,
        # and a wrapper drops the column again before the model is called.
        if sources := other_sources_of(self._merged, columns):
            model = OnFirstColumns(model, FirstColumns(len(columns)))
            columns = self._columns[name] = columns + sources

        takes_all = columns == list(range(plain.n_columns))
        # The columns of an array would otherwise be renamed after their new positions.
        needs_names = self._naming["feature_names"] is not None or not (
            plain.container.names or takes_all
        )
        one_hot = {
            one.name: [_stable_key(plain, j) for j in one.columns]
            for one in self._one_hot
            if one.columns[0] in columns
        }
        options = {
            **self._options,
            **{key: value for key, value in entry.items() if key not in ("model", "columns")},
            "feature_names": [plain.names[j] for j in columns] if needs_names else None,
            "categorical": [j in plain.chosen_categories for j in columns],
            "one_hot": one_hot or None,
            "exposure": self._exposure,
        }
        if self._exposure_column is not None and self._exposure_column in columns:
            options["exposure"] = _stable_key(plain, self._exposure_column)
        if options["derived"] is not None:
            options["derived"] = SharedDerivedColumns(self._merged, columns)
        X = plain.container.native
        return model, X if takes_all else select_columns(X, columns), options

    def whole_table(self, contexts: Mapping[Any, PDContext]) -> Table:
        """Return all of X as a table, in which a column is a category if any model says so."""
        categories = [
            self._columns[name][j]
            for name, context in contexts.items()
            for j in context.table.inputs.model_categories
        ]
        table = Table(self._X, **self._naming, model_categories=categories)
        table = table.merged(self._one_hot, self._exposure_column)
        table = table.with_derived(self._merged.derived)
        table.weights = next(iter(contexts.values())).table.weights
        return table

    def _resolve_offset(self, entry: dict[str, Any], columns: list[int]) -> None:
        """Replace an offset that names a column by its values, and drop it from the model's inputs.

        The column stays among the inputs if the user listed it, or the model was fitted on it.
        """
        offset = entry.get("offset", self._options["offset"])
        if isinstance(offset, str):
            j = self._plain.position(offset)
            entry["offset"] = self._plain.container.series(j).to_numpy()
            is_chosen = entry.get("columns") is not None
            if not is_chosen and not is_fitted_on(self._plain, j, entry["model"]) and j in columns:
                columns.remove(j)


def _read_entries(models: Any) -> dict[Any, dict[str, Any]]:
    """Check the user's dict of models, and return each as a dict with at least ``model``."""
    if is_cross_validation(models):
        raise InputError(
            "models is the result of one cross-validation, which acts as one model. Pass it to "
            "explore, or name it beside another, as in {'folds': result, 'final': model}."
        )
    if not isinstance(models, Mapping) or not 2 <= len(models) <= MOST_MODELS:
        raise InputError(
            f"Pass from 2 to {MOST_MODELS} models by name, such as "
            "{'champion': old, 'challenger': new}."
        )
    if len(set(map(str, models))) < len(models):
        raise InputError("Two of the models' names read the same. Rename one.")
    entries = {
        name: model
        if isinstance(model, dict) and not is_cross_validation(model)
        else {"model": model}
        for name, model in models.items()
    }
    for name, entry in entries.items():
        if "model" not in entry or entry.keys() - {"model", *_PER_MODEL_KEYS}:
            raise InputError(
                f"{name} is a dict, so it needs 'model', and may have "
                f"{join_words(map(repr, _PER_MODEL_KEYS))}; but it has {[*entry]!r:.100}."
            )
    return entries


def _columns_taken(table: Table, entry: Mapping[str, Any]) -> list[int]:
    """Return the positions in X of a model's columns, in the order in which it takes them.

    They are the columns that the user listed, or else those that the model was fitted on. A model
    that does not know its columns' names gets all of X.
    """
    if entry.get("columns") is not None:
        if not (listed := table.positions(entry["columns"])):
            raise InputError("columns is empty. List those that the model takes, or leave it out.")
        return list(dict.fromkeys(listed))
    fitted_columns, names = adapt(entry["model"], raw=False).columns, table.container.names or ()
    fitted = [] if fitted_columns is None else list(map(str, fitted_columns))
    positions = {comparable_name(name): j for j, name in enumerate(names)}
    positions |= {str(name): j for j, name in enumerate(names)}
    if fitted and positions.keys() >= set(fitted):
        return list(dict.fromkeys(positions[name] for name in fitted))
    return list(range(table.n_columns))


def _stable_key(table: Table, j: int) -> Any:
    """Return a key that finds column j in any selection of columns. Its position would not."""
    return table.keys[j] if table.container.names else table.names[j]


def _match_outputs(first: tuple[Any, PDContext], other: tuple[Any, PDContext]) -> list[int]:
    """Return the other model's position for each of the first model's outputs.

    Each argument is a model's name and its context. If the two models' outputs cannot be compared,
    an InputError says why.
    """
    (a, outputs_a), (b, outputs_b) = (
        (name, context.data.model.outputs) for name, context in (first, other)
    )

    def refusal(reason: str, remedy: str) -> InputError:
        return InputError(f"{a} and {b} cannot be compared: {reason}. {remedy}")

    if a == b:
        return list(range(len(outputs_a)))
    if outputs_a.task != outputs_b.task:
        raise refusal(
            f"{a} is a {outputs_a.task} and {b} is a {outputs_b.task}",
            "Compare models of one task. A function's one column becomes the probability of the "
            "second class if you pass class_names.",
        )
    if outputs_a.task == "clusterer":
        raise refusal("one's cluster numbers mean nothing to the other", "Explore each by itself.")
    if _scale(outputs_a) != _scale(outputs_b):
        raise refusal(
            f"{a} gives a {outputs_a.measure} and {b} a {outputs_b.measure}",
            "Put them on one scale: calibrate a margin, or pass functions that convert.",
        )
    # Match by the models' own labels if possible, and otherwise by the names shown for them.
    for keys_a, keys_b in (outputs_a.labels, outputs_b.labels), (outputs_a.names, outputs_b.names):
        if len(outputs_a) == len(outputs_b) and all(key in keys_b for key in keys_a):
            return [keys_b.index(key) for key in keys_a]
    noun = "classes" if outputs_a.classifies else "outputs"
    raise refusal(
        f"the {noun} of {a} are {[*outputs_a.labels]!r:.100}, and those of {b} are "
        f"{[*outputs_b.labels]!r:.100}",
        "If they are the same under other names, pass class_names.",
    )


def _scale(outputs: Outputs) -> str:
    """Name the scale of a model's outputs, with one name for what libraries call a margin."""
    if outputs.measure in ("decision function", "raw score", "linear predictor", "log-odds"):
        return "margin"
    if outputs.bounded:
        return "probability" if outputs.classifies else "prediction"
    return outputs.measure
