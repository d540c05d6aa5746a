"""Several models that act as one: their mean. They are usually the folds of a cross-validation."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from pdlime_widgets.core.errors import InputError, errors_about
from pdlime_widgets.core.notices import Notice
from pdlime_widgets.models.libraries import Adapter, comparable_name
from pdlime_widgets.models.libraries.base import Cutoff
from pdlime_widgets.models.libraries.estimators import optional
from pdlime_widgets.models.libraries.folds import Folds, as_folds
from pdlime_widgets.models.model import Model
from pdlime_widgets.models.outputs import Outputs


def read_model(model: Any, **options: Any) -> Model:
    """Return the `Model` for what the user passed, which may be several fold models."""
    folds = as_folds(model)
    if folds is None:
        return Model(model, **options)
    members = []
    for position, each in enumerate(folds.models):
        with _errors_about(position):
            members.append(Model(each, **options))
    return MeanModel(folds, members, **options)


class MeanModel(Model):
    """The mean of its ``members``, which must take the same columns and give the same outputs."""

    def __init__(self, folds: Folds, members: Sequence[Model], **options: Any) -> None:
        self.members = tuple(members)
        self._has_predicted = False
        super().__init__(folds, **options)

    def reread(self) -> None:
        for member in self.members:
            member.reread()
        self._has_predicted = False
        super().reread()

    def learn(self, **facts: Any) -> None:
        for member in self.members:
            member.learn(**facts)
        vars(self).pop("adapter", None)

    def set_n_outputs(self, n_outputs: int) -> None:
        for member in self.members:
            member.set_n_outputs(n_outputs)

    @cached_property
    def adapter(self) -> Adapter:
        """What holds for all the members. Its calls are the first one's, and are never made."""
        adapters = [member.adapter for member in self.members]
        _check_alike([_declared(member) for member in self.members])
        first = adapters[0]
        if first.task == "clusterer" and len(adapters) > 1:
            raise InputError(
                "Clusterers cannot be averaged, since one's cluster numbers mean nothing to "
                "another. Explain each by itself."
            )
        return replace(
            first,
            decide=None,
            break_ties=None,
            cutoff=_mean_cutoff(adapters),
            call_with_offset=first.call_with_offset
            if all(each.call_with_offset for each in adapters)
            else None,
            link=first.link if all(each.link == first.link for each in adapters) else "",
            tweedie_power=first.tweedie_power
            if all(each.tweedie_power == first.tweedie_power for each in adapters)
            else None,
        )

    @property
    def name(self) -> str:
        names = {member.name for member in self.members}
        if len(self.members) == 1:
            return names.pop()
        return f"Mean of {len(self.members):,} × {names.pop() if len(names) == 1 else 'model'}"

    @property
    def outputs(self) -> Outputs:
        self.adapter  # noqa: B018  (After a refit, this checks that the members still agree.)
        return self.members[0].outputs

    @property
    def notices(self) -> tuple[Notice, ...]:
        return tuple(dict.fromkeys([*super().notices, *self.members[0].notices]))

    def predict_undiagnosed(
        self, batch: Any, n: int, offset: np.ndarray | None = None
    ) -> np.ndarray:
        total: Any = 0.0
        for position, member in enumerate(self.members):
            # A model may write into its input, which the next one needs.
            own = batch.copy() if hasattr(batch, "copy") else batch
            with _errors_about(position):
                predictions = member.predict_undiagnosed(own, n, offset)
            if not self._has_predicted:  # A function shows what it returns only when called.
                _check_alike([_shown(self.members[0]), _shown(member)], [0, position])
            total = total + predictions
        if not self._has_predicted:
            self._has_predicted = True
            vars(self).pop("adapter", None)
        return np.asarray(total / len(self.members))

    def own_cutoff(self, offset: Any) -> Cutoff | None:
        return self.adapter.cutoff

    @property
    def not_raw(self) -> Model:
        if not self.raw:
            return self
        return MeanModel(self.estimator, [member.not_raw for member in self.members])


def _mean_cutoff(adapters: Sequence[Adapter]) -> Cutoff | None:
    """Return the mean of the members' decision thresholds, if they all have one of one kind."""
    cutoffs = [adapter.cutoff for adapter in adapters if adapter.cutoff]
    if len(cutoffs) < len(adapters) or len({cutoff[1:] for cutoff in cutoffs}) > 1:
        return None
    if cutoffs[0].measure not in ("probability", adapters[0].measure):
        return None
    return cutoffs[0]._replace(value=float(np.mean([cutoff.value for cutoff in cutoffs])))


def _declared(model: Model) -> dict[str, Any]:
    """Return the facts that members must share, with None for any that this one does not state."""
    adapter, names = model.adapter, model.adapter.columns
    task = adapter.task or ("classifier" if adapter.labels else None)
    return {
        "kinds": task,
        "classes": np.asarray(adapter.labels, dtype=object).tolist() or None,
        "kinds of output": adapter.measure,
        "quantiles": list(adapter.quantiles) if task else None,
        "numbers of columns": optional(lambda: int(model.estimator.n_features_in_), None),
        "columns": None if names is None else list(map(comparable_name, names)),
    }


def _shown(model: Model) -> dict[str, Any]:
    """Return the facts that members must share, and that are known after a prediction."""
    outputs = model.outputs
    return {
        "kinds": outputs.task,
        "kinds of output": outputs.measure,
        "numbers of outputs": len(outputs),
        "classes" if outputs.classifies else "outputs": list(outputs.names),
    }


def _check_alike(facts: Sequence[dict[str, Any]], positions: Sequence[int] = ()) -> None:
    """Raise an InputError that names two members, if any fact differs between them."""
    for what in facts[0]:
        pairs = zip(positions or range(len(facts)), facts, strict=True)
        stated = [(k, each[what]) for k, each in pairs if each.get(what) is not None]
        for k, value in stated[1:]:
            if value != (first := stated[0])[1]:
                raise InputError(_difference(what, *first, k, value))


def _difference(what: str, i: int, a: Any, k: int, b: Any) -> str:
    remedy = "Pass models of one task and one table; to see unlike ones side by side, use compare."
    if what == "classes":
        remedy = "Fit each on all the classes, as stratified folds do."
    if what == "columns" and set(a) != set(b):  # The shared columns could hide the others.
        a, b = [name for name in a if name not in b], [name for name in b if name not in a]
        what = "columns (those that they share are left out here)"
    return (
        f"The models cannot be averaged, since they have different {what}: {a!r:.100} at position "
        f"{i} of the list, and {b!r:.100} at position {k}. {remedy}"
    )


def _errors_about(position: int) -> AbstractContextManager[None]:
    return errors_about(f"At position {position} of the list of models")
