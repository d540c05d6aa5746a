"""One instance and its goal: the rows that changes make of it, and what the model says of them."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from pdlime_widgets.core.containers import Fill
from pdlime_widgets.core.limits import slices
from pdlime_widgets.core.model_data import ModelData
from pdlime_widgets.core.options import plain
from pdlime_widgets.core.table import Table
from pdlime_widgets.counterfactuals.domain import Domain
from pdlime_widgets.counterfactuals.goal import Goal
from pdlime_widgets.counterfactuals.partners import Partners
from pdlime_widgets.counterfactuals.search import UNUSED, Changes
from pdlime_widgets.routes import Ensemble
from pdlime_widgets.routes.variants import predict_changed

Moves = dict[int, tuple[np.ndarray, np.ndarray]]
"""For each column, the rows in which it changes, and its places there."""

_SINGLES = 1_200
"""About how many single changes are scored, over all the features."""

_BYSTANDING = 1 / 3


class Variants:
    """Scores changed copies of one instance.

    With an ``ensemble``, that stands in for the model. ``by_outputs`` says that the model decides
    on the class with the largest output, so that it need not be asked again.
    """

    def __init__(
        self, data: ModelData, instance: Table, ensemble: Ensemble | None, *, by_outputs: bool
    ) -> None:
        self._data, self._instance = data, instance
        self.ensemble, self.by_outputs = ensemble, by_outputs
        self._cells = None if instance.inputs.is_sparse else instance.container.objects()
        self._places: dict[int, float] = {}

    def value(self, j: int) -> Any:
        cell = self._instance.container.cell(0, j) if self._cells is None else self._cells[0, j]
        return self._data.table.column(j).check(cell, strict=False)

    def own(self, j: int) -> float:
        if j not in self._places:
            self._places[j] = float(self._data.table.column(j).to_axis([self.value(j)])[0])
        return self._places[j]

    def values(self, j: int, places: np.ndarray) -> list[Any]:
        column = self._data.table.column(j)
        return [column.check(plain(value), strict=False) for value in column.from_axis(places)]

    def predict(self, moves: Moves, n: int, *, ask: bool = False) -> np.ndarray:
        """``ask`` calls the model itself."""
        if self.ensemble is not None and not ask:
            table, changed = self._data.table, {}
            for j, (rows, places) in moves.items():
                distinct, order = np.unique(places, return_inverse=True)
                changed[j] = rows, Fill(table.column(j).from_axis(distinct), order)
            return predict_changed(self.ensemble, self._instance, changed, n)
        fills, predict = self._fills(moves, n), self._data.model.predict
        return np.vstack(
            [
                predict(self._batch(fills, part), part.stop - part.start, self._offsets(part))
                for part in slices(n, self._data.batch_rows)
            ]
        )

    def decide(self, moves: Moves, predictions: np.ndarray, *, ask: bool = False) -> Any:
        model = self._data.model
        if not model.outputs.classifies:
            return None
        if self.by_outputs and not ask:
            # Rounding must not break a forest's tied vote.
            return (predictions if self.ensemble is None else predictions.round(10)).argmax(axis=1)
        fills = self._fills(moves, len(predictions))
        return np.concatenate(
            [
                model.decide(predictions[at], partial(self._batch, fills, at), self._offsets(at))
                for at in slices(len(predictions), self._data.batch_rows)
            ]
        )

    def _fills(self, moves: Moves, n: int) -> dict[int, Fill]:
        fills = {}
        for j, (rows, places) in moves.items():
            column, order = self._data.table.column(j), np.zeros(n, dtype=np.intp)
            distinct, inverse = np.unique(places, return_inverse=True)
            order[rows] = inverse + 1
            fills[j] = Fill(column.array([self.value(j), *column.from_axis(distinct)]), order)
        return fills

    def _batch(self, fills: Mapping[int, Fill], part: slice) -> Any:
        some = {j: Fill(values, np.asarray(order)[part]) for j, (values, order) in fills.items()}
        return self._instance.batch(np.zeros(part.stop - part.start), some)

    def _offsets(self, part: slice) -> np.ndarray | None:
        return self._instance.offsets(np.zeros(part.stop - part.start, dtype=np.intp))


class RowProblem:
    """A `search.Problem`. ``domains`` holds the columns that are not locked.

    ``goal`` makes the goal from the model's decision on the instance.
    """

    def __init__(
        self,
        variants: Variants,
        domains: Mapping[int, Domain],
        partners: Partners,
        goal: Callable[[int | None], Goal],
    ) -> None:
        self.variants, self._domains, self._partners = variants, domains, partners
        self.outputs = variants.predict({}, 1)
        self.decisions = variants.decide({}, self.outputs)
        self.goal = goal(None if self.decisions is None else int(self.decisions[0]))
        self.gap = float(self.goal.gaps(self.outputs)[0])
        self.is_met = bool(self.goal.reached(self.outputs, self.decisions)[0])
        self._moved = {
            j: frozenset([j, *(i for i in partners.followers(j) if i in domains)]) for j in domains
        }
        used = domains if variants.ensemble is None else variants.ensemble.columns
        useful = [j for j in domains if not self._moved[j].isdisjoint(used)]
        count = int(np.clip(_SINGLES // max(len(useful), 1), 16, 256))
        self.candidates = {j: domains[j].candidates(self.own(j), count) for j in useful}
        for j in () if self.is_met else self._bystanders():
            del self.candidates[j]

    def _bystanders(self) -> list[int]:
        """Return the features that would only lead a partner which does the work, and can lead.

        "Spend more, and income follows" is the same row as "earn more", but the wrong reason.
        """
        moved, free = self._moved, {j for j, places in self.candidates.items() if len(places)}
        twins = {
            j: [i for i in moved[j] & free - {j} if moved[i] == moved[j]] for j in sorted(free)
        }
        if not (paired := [j for j in twins if twins[j]]):
            return []
        ends = np.cumsum([len(self.candidates[j]) for j in paired])
        rows = dict(zip(paired, np.split(np.arange(ends[-1]), ends[:-1]), strict=True))
        alone = self.variants.predict({j: (rows[j], self.candidates[j]) for j in paired}, ends[-1])
        gaps = self.goal.gaps(alone)
        gains = {j: max(self.gap - gaps[rows[j]].min(), 0) for j in paired}
        return [j for j in paired if gains[j] < _BYSTANDING * max(gains[i] for i in twins[j])]

    def own(self, j: int) -> float:
        return self.variants.own(j)

    def scale(self, j: int) -> float | None:
        domain = self._domains[j]
        return None if domain.is_category or not np.isfinite(self.own(j)) else domain.scale

    def between(self, j: int, low: float, high: float, count: int) -> np.ndarray:
        least, most = self._domains[j].reach(self.own(j))
        return self._domains[j].between(max(low, least), min(high, most), count)

    def moved(self, j: int) -> frozenset[int]:
        return self._moved[j]

    def score(self, changes: Changes) -> tuple[np.ndarray, np.ndarray]:
        moves = self.moves(changes)
        predictions = self.variants.predict(moves, len(changes.features))
        decisions = self.variants.decide(moves, predictions)
        return self.goal.gaps(predictions), self.goal.reached(predictions, decisions)

    def moves(self, changes: Changes) -> Moves:
        """Return the changes by column, with those of the features that follow."""
        features, places = changes.features.ravel(), changes.places.ravel()
        order = np.argsort(features.astype(np.int32), kind="stable")
        runs = np.split(order, np.flatnonzero(np.diff(features[order])) + 1)
        pieces: dict[int, list[tuple[np.ndarray, np.ndarray]]] = defaultdict(list)
        for run in (run for run in runs if len(run) and features[run[0]] != UNUSED):
            leader, rows = int(features[run[0]]), run // changes.features.shape[1]
            pieces[leader].append((rows, places[run]))
            followers = sorted(self._moved[leader] - {leader})
            if followers:
                distinct, inverse = np.unique(places[run], return_inverse=True)
            for j in followers:
                own, follow = self.own(j), self._partners.following(leader, j)
                moved = self._domains[j].held(own, follow(self.own(leader), own, distinct))[inverse]
                differs = np.isfinite(moved) & (moved != own)
                pieces[j].append((rows[differs], moved[differs]))
        joined = {j: tuple(map(np.concatenate, zip(*p, strict=True))) for j, p in pieces.items()}
        # Of two leaders of one follower, the later has its way.
        return {j: (rows, places) for j, (rows, places) in joined.items() if len(rows)}
