"""One instance and its goal: which rows its changes make, which are possible, and their scores."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache

import numpy as np

from pdlime_widgets.analyses.counterfactuals.domain import Constraints
from pdlime_widgets.analyses.counterfactuals.goal import Goal
from pdlime_widgets.analyses.counterfactuals.partners import Partners
from pdlime_widgets.analyses.counterfactuals.search import UNUSED, Changes, Scores
from pdlime_widgets.analyses.counterfactuals.variants import Moves, Variants
from pdlime_widgets.data.rules.learned import (
    Places,
    Rule,
    breaks,
    breaks_any,
    held_inside,
    nearest_inside,
    other_column,
)
from pdlime_widgets.data.rules.orders import Order
from pdlime_widgets.models.model_data import ModelData

_SINGLES = 1_200
"""About how many single changes are scored, over all the features."""

_BYSTANDING = 1 / 3


class RowProblem:
    """A `search.Problem`.

    ``goal`` makes the goal from the model's decision on the instance. No row that breaks one of
    the data's rules is scored. A rule that the instance itself breaks may be broken no further.
    """

    def __init__(
        self,
        variants: Variants,
        constraints: Constraints,
        partners: Partners,
        data: ModelData,
        goal: Callable[[int | None], Goal],
    ) -> None:
        domains, rules, self._derived = constraints.domains, data.rules, data.table.derived
        self.variants, self._domains, self._partners = variants, domains, partners
        self._derived_limits = constraints.derived
        self.outputs = variants.predict({}, 1)
        self.decisions = variants.decide({}, self.outputs)
        self.goal = goal(None if self.decisions is None else int(self.decisions[0]))
        self.gap = float(self.goal.gaps(self.outputs)[0])
        self.side = int(self.goal.sides(self.outputs, self.decisions)[0])
        self.is_met = bool(self.goal.reached(self.outputs, self.decisions)[0])
        self._moved = {
            j: frozenset([j, *(i for i in partners.followers(j) if i in domains)]) for j in domains
        }
        self._choices = cache(lambda j: domains[j].choices(variants.own(j)))
        read = domains if variants.ensemble is None else variants.ensemble.columns
        used = {root for j in read for root in self._derived.roots.get(j, (j,))}
        useful = [j for j in domains if not self._moved[j].isdisjoint(used)]
        # A feature that the model ignores may still have to make room for one that it reads.
        useful = sorted({*useful, *(j for j in rules.bound_to(useful) if j in domains)})
        self._rules: dict[int, list[Rule]] = defaultdict(list)
        for rule in rules.touching(sorted({i for j in useful for i in self._moved[j]})):
            loosened = rule.admitting(*map(self.own, rule.columns))
            for j in rule.columns:
                self._rules[j].append(loosened)
        count = int(np.clip(_SINGLES // max(len(useful), 1), 16, 256))
        self.candidates = {j: self._candidates(j, count) for j in useful}
        for j in () if self.is_met else self._bystanders():
            del self.candidates[j]

    def _candidates(self, j: int, count: int) -> np.ndarray:
        """The furthest that an order lets a feature go is always worth trying."""
        places, ends = self._domains[j].candidates(self.own(j), count), []
        for rule in self._rules[j]:
            if isinstance(rule, Order) and np.isfinite(other := self.own(other_column(rule, j))):
                low, high = rule.limits(j, np.asarray(other))
                ends += self.between(j, float(low), float(high), 2).tolist()
        return np.append(places, np.setdiff1d(ends, [*places, self.own(j)])) if ends else places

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
        alone = {j: (rows[j], self.candidates[j]) for j in paired}
        alone = self.variants.with_derived(alone, ends[-1])
        gaps, _, possible = self._score(alone, ends[-1], decides=False)
        gains = {}
        for j in paired:
            closer, tried = self.gap - gaps[rows[j]], possible[rows[j]]
            # Where a rule bars the way to the goal, an effect the other way shows that j matters.
            gains[j] = max(closer.max(), 0) if tried.all() else np.abs(closer).max()
        return [
            j
            for j in paired
            if possible[rows[j]].any() and gains[j] < _BYSTANDING * max(gains[i] for i in twins[j])
        ]

    def own(self, j: int) -> float:
        return self.variants.own(j)

    def scale(self, j: int) -> float | None:
        domain = self._domains[j]
        return None if domain.is_category or not np.isfinite(self.own(j)) else domain.scale

    def between(self, j: int, low: float, high: float, count: int) -> np.ndarray:
        least, most = self._domains[j].reach(self.own(j))
        return self._domains[j].between(max(low, least), min(high, most), count)

    def inside(self, j: int, low: float, high: float, count: int) -> np.ndarray:
        least, most = self._domains[j].reach(self.own(j))
        return self._domains[j].inside(max(low, least), min(high, most), count)

    def moved(self, j: int) -> frozenset[int]:
        return self._moved[j]

    def score(self, changes: Changes) -> Scores:
        return self._score(self.moves(changes), len(changes.features))

    def _score(self, moves: Moves, n: int, *, decides: bool = True) -> Scores:
        possible = ~breaks_any(self._rules_of(moves), self._places(moves, n), n)
        for j in filter(self._derived.__contains__, moves):
            possible[moves[j][0]] &= self._allows_derived(j, moves[j][1])
        scores = Scores(np.full(n, self.gap), np.full(n, self.side), possible)
        if not possible.any():
            return scores
        moves = moves if possible.all() else _among(moves, possible)
        predictions = self.variants.predict(moves, int(possible.sum()))
        scores.gaps[possible] = self.goal.gaps(predictions)
        if decides:
            decisions = self.variants.decide(moves, predictions)
            scores.sides[possible] = self.goal.sides(predictions, decisions)
        return scores

    def _allows_derived(self, j: int, places: np.ndarray) -> np.ndarray:
        if j not in self._derived_limits:
            return np.isfinite(places)  # No value may become missing, as a ratio over zero would.
        limits = self._derived_limits[j]
        return np.zeros(len(places), bool) if limits is None else limits.allows(self.own(j), places)

    def repairs(self, changes: Changes) -> Changes:
        moves, (n, depth) = self.moves(changes), changes.features.shape
        places = self._places(moves, n)
        features, targets = [np.zeros((0, depth + 1), dtype=int)], [np.zeros((0, depth + 1))]
        for rule in self._rules_of(moves):
            for j in (j for j in rule.columns if len(self.candidates.get(j, ()))):
                mended = nearest_inside([rule], j, places, self._choices)
                rows = breaks(rule, places) & (places(j) == self.own(j)) & (mended != self.own(j))
                features.append(np.column_stack([changes.features[rows], np.full(rows.sum(), j)]))
                targets.append(np.column_stack([changes.places[rows], mended[rows]]))
        return Changes(np.vstack(features), np.vstack(targets))

    def moves(self, changes: Changes) -> Moves:
        """Return the changes by column, with those of the partners and derived columns."""
        features, places = changes.features.ravel(), changes.places.ravel()
        order = np.argsort(features.astype(np.int32), kind="stable")
        runs = np.split(order, np.flatnonzero(np.diff(features[order])) + 1)
        chosen: Moves = {
            int(features[run[0]]): (run // changes.features.shape[1], places[run])
            for run in runs
            if len(run) and features[run[0]] != UNUSED
        }
        pieces: dict[int, list[tuple[np.ndarray, np.ndarray]]] = defaultdict(list)
        n, has_rules = len(changes.features), any(self._rules[j] for j in self._derived.roots)
        unfollowed = self._places(self.variants.with_derived(chosen, n) if has_rules else chosen, n)
        for leader, (rows, new) in chosen.items():
            pieces[leader].append((rows, new))
            for j, moved in self._following(leader, rows, unfollowed).items():
                differs = np.isfinite(moved) & (moved != self.own(j))
                pieces[j].append((rows[differs], moved[differs]))
        joined = {j: tuple(map(np.concatenate, zip(*p, strict=True))) for j, p in pieces.items()}
        # Of two leaders of one follower, the later has its way.
        moves = {j: (rows, places) for j, (rows, places) in joined.items() if len(rows)}
        return self.variants.with_derived(moves, n)

    def _following(self, leader: int, rows: np.ndarray, places: Places) -> dict[int, np.ndarray]:
        """Return the places of a leader's followers in the rows in which it changes."""
        if not (followers := sorted(self._moved[leader] - {leader})):
            return {}
        distinct, inverse = np.unique(places(leader)[rows], return_inverse=True)
        moved = {}
        for j in followers:
            own, follow = self.own(j), self._partners.following(leader, j)
            moved[j] = self._domains[j].held(own, follow(self.own(leader), own, distinct))[inverse]
        return held_inside(self._rules_of(moved), moved, lambda j: places(j)[rows], self._choices)

    def _rules_of(self, columns: Iterable[int]) -> Sequence[Rule]:
        return list(dict.fromkeys(rule for j in columns for rule in self._rules[j]))

    def _places(self, moves: Moves, n: int) -> Places:
        """Return the function that gives any column's places in all n rows."""

        @cache
        def places(j: int) -> np.ndarray:
            column = np.full(n, self.own(j))
            if j in moves:
                column[moves[j][0]] = moves[j][1]
            return column

        return places


def _among(moves: Moves, kept: np.ndarray) -> Moves:
    """Return the moves of some of the rows, which are numbered afresh."""
    numbers = np.cumsum(kept) - 1
    return {
        j: (numbers[rows[kept[rows]]], places[kept[rows]])
        for j, (rows, places) in moves.items()
        if kept[rows].any()
    }
