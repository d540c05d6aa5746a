"""Several models on one table: the columns that each takes, and whether their outputs compare."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.formatting import join_words, printable
from pdlime_widgets.core.options import check_seed
from pdlime_widgets.data.containers import select_columns
from pdlime_widgets.data.derived.declared import read_derived
from pdlime_widgets.data.derived.shared import OfOneModel, inputs_behind
from pdlime_widgets.data.features import Feature
from pdlime_widgets.data.one_hot import read_one_hot
from pdlime_widgets.data.table import Table
from pdlime_widgets.data.weighting import read_exposure
from pdlime_widgets.models.libraries import adapt
from pdlime_widgets.models.libraries.wrappers import FirstColumns, OnFirstColumns
from pdlime_widgets.models.offsets import is_fitted_on
from pdlime_widgets.models.outputs import Outputs

MOST_MODELS = 6
_OWN_OPTIONS = ("model", "columns", "output", "threshold", "offset", "class_names", "method")


@dataclass(frozen=True, eq=False)
class ComparedModel:
    """One of the models, on its own columns of the ``whole`` table.

    ``classes`` has its output for each of the first model's.
    """

    name: Any
    context: PDContext
    classes: Sequence[int]
    whole: Table

    @property
    def title(self) -> str:
        return printable(str(self.name))

    def own(self, feature: Feature) -> Feature | None:
        """Return a feature of the whole table as this model has it, if it does."""
        return self._features.get(_label(self.whole, feature.position))

    def shared(self, j: int) -> Feature:
        """Return one of this model's features as the whole table has it."""
        return self.whole.feature(_label(self.context.table, j))

    def for_output(self, k: int) -> PDContext:
        target = self.context.data.model.outputs.target(self.classes[k])
        return replace(self.context, target=target)

    @cached_property
    def _features(self) -> dict[Any, Feature]:
        table = self.context.table
        return {_label(table, f.position): f for f in map(table.feature_at, range(table.n_columns))}


@dataclass(frozen=True, eq=False)
class ComparedModels:
    """``table`` is all of X. The first model's outputs name everyone's."""

    table: Table
    models: Sequence[ComparedModel]

    @classmethod
    def of(
        cls, models: Any, X: Any, options: Mapping[str, Any], read: Callable[..., PDContext]
    ) -> "ComparedModels":
        """``read`` takes a model, its columns of X, and options."""
        entries, options = _entries(models), dict(options)
        options["random_state"] = check_seed(options.get("random_state", 0))
        naming = {name: options.pop(name, None) for name in ("feature_names", "categorical")}
        whole = Table(X, **naming)
        taken = {name: _about(name, _columns, whole, entry) for name, entry in entries.items()}
        for name, entry in entries.items():
            if isinstance(offset := entry.get("offset", options.get("offset")), str):
                j = _about(name, whole.position, offset)
                entries[name] = entry | {"offset": whole.container.series(j).to_numpy()}
                if entry.get("columns") is None and not is_fitted_on(whole, j, entry["model"]):
                    taken[name].pop(j, None)
        exposure, held = read_exposure(options.pop("exposure", None), whole)
        # A model that takes only some of a set's columns has no levels in common with the others.
        sets = [
            one
            for one in read_one_hot(whole, options.pop("one_hot", None))
            if all(len({j in columns for j in one.columns}) == 1 for columns in taken.values())
        ]
        categories = whole.chosen_categories
        shared, derived = whole.merged(sets, held), options.pop("derived", None)
        if derived is not None:
            shared = shared.with_derived(read_derived(shared, derived))
        contexts = {}
        for name, columns in taken.items():
            own = {k: v for k, v in entries[name].items() if k not in ("model", "columns")}
            model = entries[name]["model"]
            # A model of log_income is a model of income too, though it never sees that column.
            if behind := inputs_behind(shared, columns):
                model = OnFirstColumns(model, FirstColumns(len(columns)))
                columns |= dict.fromkeys(behind)
            own |= {
                "derived": None if derived is None else OfOneModel(shared, list(columns)),
                "feature_names": _names(whole, columns, naming["feature_names"]),
                "categorical": [j in categories for j in columns],
                "exposure": _label(whole, held)
                if held is not None and held in columns
                else exposure,
                "one_hot": {
                    one.name: [_label(whole, j) for j in one.columns]
                    for one in sets
                    if one.columns[0] in columns
                }
                or None,
            }
            some = _select(whole, columns)
            reading = partial(_about, name, read, model, some, **options | own)
            try:
                contexts[name] = reading()
            except InputError:
                if contexts:  # If y suits only the first model, the fault is in the pairing.
                    _matched(next(iter(contexts.items())), (name, reading(y=None)))
                raise
        encoded = [list(taken[n])[j] for n, c in contexts.items() for j in c.table.inputs.encoded]
        table = Table(X, **naming, encoded=encoded).merged(sets, held).with_derived(shared.derived)
        first = next(iter(contexts.items()))
        table.weights = first[1].table.weights
        return cls(
            table, [ComparedModel(*one, _matched(first, one), table) for one in contexts.items()]
        )

    @property
    def first(self) -> PDContext:
        return self.models[0].context

    @property
    def outputs(self) -> Outputs:
        return self.first.data.model.outputs

    @cached_property
    def features(self) -> list[Feature]:
        """Those that any model takes."""
        return [f for f in self.table.features if any(model.own(f) for model in self.models)]

    @property
    def version(self) -> int:
        """It rises whenever a refit of any of the models is noticed."""
        return sum(model.context.data.refits.version for model in self.models)

    def refresh(self) -> int:
        for model in self.models:
            model.context.data.refresh()
        self.check_classes()
        return self.version

    def check_classes(self) -> None:
        """A refit may have changed them."""
        named = [(model.name, model.context) for model in self.models]
        for model, one in zip(self.models, named, strict=True):
            if _matched(named[0], one) != model.classes:
                raise InputError(f"{model.title} has other classes now. Compare the models again.")

    def predict(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the outputs, (rows, models, outputs), and any classes decided, (rows, models)."""
        values, decided = [], np.zeros((len(rows), len(self.models)), dtype=np.intp)
        for k, model in enumerate(self.models):
            data = model.context.data
            own = data.predict(data.table, rows)
            values.append(own[:, model.classes])
            if self.outputs.classifies:
                decided[:, k] = np.argsort(model.classes)[data.decide(data.table, rows, own)]
        return np.stack(values, axis=1), decided


def _entries(models: Any) -> dict[Any, dict[str, Any]]:
    if not isinstance(models, Mapping) or not 2 <= len(models) <= MOST_MODELS:
        raise InputError(
            f"Pass from 2 to {MOST_MODELS} models by name, such as "
            "{'champion': old, 'challenger': new}."
        )
    if len(set(map(str, models))) < len(models):
        raise InputError("Two of the models' names read the same. Rename one.")
    entries = {n: m if isinstance(m, dict) else {"model": m} for n, m in models.items()}
    for name, entry in entries.items():
        if "model" not in entry or entry.keys() - _OWN_OPTIONS:
            raise InputError(
                f"{name} is a dict, so it needs 'model', and may have "
                f"{join_words(map(repr, _OWN_OPTIONS[1:]))}; but it has {[*entry]!r:.100}."
            )
    return entries


def _about(name: Any, call: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
    """Say which model an error is about."""
    try:
        return call(*arguments, **options)
    except InputError as error:
        raise InputError(f"{name}: {error}") from error


def _columns(table: Table, entry: Mapping[str, Any]) -> dict[int, None]:
    """Return the columns listed for a model; else those that it was fitted on; else all."""
    if entry.get("columns") is not None:
        if not (listed := table.positions(entry["columns"])):
            raise InputError("columns is empty. List those that the model takes, or leave it out.")
        return dict.fromkeys(listed)
    fitted, names = adapt(entry["model"], raw=False).columns, table.container.names or ()
    fitted = [] if fitted is None else list(map(str, fitted))
    # LightGBM writes a space as an underscore.
    known = {str(name).replace(" ", "_"): j for j, name in enumerate(names)}
    known |= {str(name): j for j, name in enumerate(names)}
    if fitted and known.keys() >= set(fitted):
        return dict.fromkeys(known[name] for name in fitted)
    return dict.fromkeys(range(table.n_columns))


def _label(table: Table, j: int) -> Any:
    """Return what a column is called in any selection of columns, where positions change."""
    return table.keys[j] if table.container.names else table.names[j]


def _names(table: Table, columns: Mapping[int, None], given: Any) -> list[str] | None:
    is_whole = list(columns) == list(range(table.n_columns))
    needed = given is not None or not (table.container.names or is_whole)
    return [table.names[j] for j in columns] if needed else None


def _select(table: Table, columns: Mapping[int, None]) -> Any:
    X, at = table.container.native, list(columns)
    return X if at == list(range(table.n_columns)) else select_columns(X, at)


def _matched(first: tuple[Any, PDContext], other: tuple[Any, PDContext]) -> list[int]:
    """Return the other model's output for each of the first's, or refuse the two."""
    (a, ours), (b, theirs) = ((name, c.data.model.outputs) for name, c in (first, other))

    def refuse(reason: str, remedy: str) -> InputError:
        return InputError(f"{a} and {b} cannot be compared: {reason}. {remedy}")

    if a == b:
        return list(range(len(ours)))
    if ours.task != theirs.task:
        raise refuse(
            f"{a} is a {ours.task} and {b} is a {theirs.task}",
            "Compare models of one task. A function's one column becomes the probability of the "
            "second class if you pass class_names.",
        )
    if ours.task == "clusterer":
        raise refuse("one's cluster numbers mean nothing to the other", "Explore each by itself.")
    if _scale(ours) != _scale(theirs):
        raise refuse(
            f"{a} gives a {ours.measure} and {b} a {theirs.measure}",
            "Put them on one scale: calibrate a margin, or pass functions that convert.",
        )
    found = [theirs.labels.index(v) if v in theirs.labels else None for v in ours.labels]
    if None in found:
        found = [theirs.names.index(v) if v in theirs.names else None for v in ours.names]
    if len(ours) != len(theirs) or None in found:
        noun = "classes" if ours.classifies else "outputs"
        raise refuse(
            f"the {noun} of {a} are {[*ours.labels]!r:.100}, and those of {b} are "
            f"{[*theirs.labels]!r:.100}",
            "If they are the same under other names, pass class_names.",
        )
    return [k for k in found if k is not None]


def _scale(outputs: Outputs) -> str:
    """Return what must agree. Libraries have several names for a margin."""
    if outputs.measure in ("decision function", "raw score", "linear predictor", "log-odds"):
        return "margin"
    if outputs.bounded:
        return "probability" if outputs.classifies else "prediction"
    return outputs.measure
