"""What the search needs to know of one instance: the changes to try, and how each one scores.

The search proposes changes to a few features. This module completes them into whole rows, with the
followers and the derived columns, and has the model score those that are possible. A row is
impossible if it breaks a rule that every real row keeps, such as amount ≤ price. A rule that the
instance itself breaks may be broken no further.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from pdlime_widgets.analyses.counterfactuals.domain import Constraints
from pdlime_widgets.analyses.counterfactuals.followers import Followers
from pdlime_widgets.analyses.counterfactuals.goal import Goal
from pdlime_widgets.analyses.counterfactuals.variants import Edits, Variants
from pdlime_widgets.data.rules.learned import (
    EncodedValuesOf,
    Rule,
    breaks,
    breaks_any,
    held_inside,
    nearest_inside,
    other_column,
)
from pdlime_widgets.data.rules.orders import Order
from pdlime_widgets.models.model_data import ModelData

UNUSED = -1
"""Pads `Changes.features` in the rows that change fewer features than others."""

_SINGLE_CHANGES = 1_200
"""About how many single changes are scored, over all the features."""

_CANDIDATES_PER_FEATURE = (16, 256)
_MIN_LEADER_EFFECT = 1 / 3
"""Of features that move together, one may lead if it has this share of the strongest's effect."""


class Changes(NamedTuple):
    """Changes to the instance, one set in each row of two arrays.

    Row i sets the column ``features[i, k]`` to the encoded value ``values[i, k]``, for each k.
    """

    features: np.ndarray
    values: np.ndarray

    @property
    def n_rows(self) -> int:
        return len(self.features)

    def take(self, rows: np.ndarray | slice) -> "Changes":
        return Changes(self.features[rows], self.values[rows])

    @classmethod
    def stack(cls, parts: Sequence["Changes"]) -> "Changes":
        """Return the rows of all the parts, padded to the same width."""
        ends = np.cumsum([part.n_rows for part in parts])
        shape = ends[-1], max(part.features.shape[1] for part in parts)
        whole = cls(np.full(shape, UNUSED), np.zeros(shape))
        for (features, values), end in zip(parts, ends, strict=True):
            cells = slice(end - len(features), end), slice(features.shape[1])
            whole.features[cells], whole.values[cells] = features, values
        return whole

    @classmethod
    def grid(cls, features: Sequence[int], axes: Sequence[np.ndarray]) -> "Changes":
        """Return every combination of values, given an array of values for each feature."""
        if len(axes) == 1:
            return cls(np.full((len(axes[0]), 1), features[0]), axes[0][:, None])
        mesh = np.meshgrid(*axes, indexing="ij", copy=False)
        values = np.stack(mesh, axis=-1).reshape(-1, len(axes))
        return cls(np.broadcast_to(np.array(features), values.shape), values)


class Scores(NamedTuple):
    """`Goal.gaps` and `Goal.sides` of some changed rows.

    A row that is not ``possible`` was not scored, and has the instance's gap and side.
    """

    gaps: np.ndarray
    sides: np.ndarray
    possible: np.ndarray


class Problem:
    """One instance with its goal, which ``make_goal`` gives from the model's decision on it.

    ``gap`` is the unchanged instance's distance from the goal, and ``is_met`` says whether it
    reaches it. ``side`` is `REACHED`, or else 0 below a range, 1 above it, or the decided class.
    ``candidates`` has the encoded values to try first, for each feature that is worth changing.
    """

    def __init__(
        self,
        data: ModelData,
        variants: Variants,
        constraints: Constraints,
        followers: Followers,
        make_goal: Callable[[int | None], Goal],
    ) -> None:
        domains, self._derived = constraints.domains, data.table.derived
        self.variants, self._domains, self._followers = variants, domains, followers
        self._derived_limits = constraints.derived
        self.original = variants.original
        self._choices = cache(lambda j: domains[j].choices(variants.original(j)))

        outputs = variants.predict({}, 1)
        decisions = variants.decide({}, outputs)
        self.decision = None if decisions is None else int(decisions[0])
        self.goal = make_goal(self.decision)
        self.gap = float(self.goal.gaps(outputs)[0])
        self.side = int(self.goal.sides(outputs, decisions)[0])
        self.is_met = bool(self.goal.reached(outputs, decisions)[0])

        self._moved = {
            j: frozenset([j, *(i for i in followers.of(j) if i in domains)]) for j in domains
        }
        read = domains if variants.ensemble is None else variants.ensemble.columns
        sources = set(self._derived.roots_of(read))
        useful = [j for j in domains if not self._moved[j].isdisjoint(sources)]
        # A feature that the model ignores may still have to make room for one that it reads.
        useful = sorted({*useful, *(j for j in data.rules.bound_to(useful) if j in domains)})

        self._rules: dict[int, list[Rule]] = defaultdict(list)
        for rule in data.rules.touching(sorted({i for j in useful for i in self._moved[j]})):
            loosened = rule.admitting(*map(self.original, rule.columns))
            for j in rule.columns:
                self._rules[j].append(loosened)

        count = int(np.clip(_SINGLE_CHANGES // max(len(useful), 1), *_CANDIDATES_PER_FEATURE))
        self.candidates = {j: self._candidates(j, count) for j in useful}
        if not self.is_met:
            for j in self._weak_leaders():
                del self.candidates[j]

    def scale(self, j: int) -> float | None:
        """Return a feature's unit of distance, or None if any change of it counts as 1."""
        domain = self._domains[j]
        return None if domain.is_category or not np.isfinite(self.original(j)) else domain.scale

    def moved(self, j: int) -> frozenset[int]:
        """Return a feature together with those that follow it."""
        return self._moved[j]

    def between(self, j: int, low: float, high: float, count: int) -> np.ndarray:
        """Return `Domain.between` for feature j, within its limits."""
        lowest, highest = self._domains[j].bounds(self.original(j))
        return self._domains[j].between(max(low, lowest), min(high, highest), count)

    def strictly_between(self, j: int, low: float, high: float, count: int) -> np.ndarray:
        """Return `Domain.strictly_between` for feature j, within its limits."""
        lowest, highest = self._domains[j].bounds(self.original(j))
        return self._domains[j].strictly_between(max(low, lowest), min(high, highest), count)

    def score(self, changes: Changes) -> Scores:
        return self._score(self.edits(changes), changes.n_rows)

    def repairs(self, changes: Changes) -> Changes:
        """Extend impossible rows by one more change each, which mends a rule that they break."""
        edits, (n, depth) = self.edits(changes), changes.features.shape
        values_of = self._column_reader(edits, n)
        features, values = [np.zeros((0, depth + 1), dtype=int)], [np.zeros((0, depth + 1))]
        for rule in self._rules_of(edits):
            for j in (j for j in rule.columns if len(self.candidates.get(j, ()))):
                original = self.original(j)
                mended = nearest_inside([rule], j, values_of, self._choices)
                rows = breaks(rule, values_of) & (values_of(j) == original) & (mended != original)
                features.append(np.column_stack([changes.features[rows], np.full(rows.sum(), j)]))
                values.append(np.column_stack([changes.values[rows], mended[rows]]))
        return Changes(np.vstack(features), np.vstack(values))

    def edits(self, changes: Changes) -> Edits:
        """Regroup changes by column, and add those of the followers and the derived columns."""
        features, values, n = changes.features.ravel(), changes.values.ravel(), changes.n_rows
        order = np.argsort(features.astype(np.int32), kind="stable")
        runs = np.split(order, np.flatnonzero(np.diff(features[order])) + 1)
        direct: Edits = {
            int(features[run[0]]): (run // changes.features.shape[1], values[run])
            for run in runs
            if len(run) and features[run[0]] != UNUSED
        }
        has_derived_rules = any(self._rules[j] for j in self._derived.roots)
        unfollowed = self.variants.with_derived(direct, n) if has_derived_rules else direct
        values_of = self._column_reader(unfollowed, n)
        # If two leaders move the same follower, the later piece overwrites the earlier one.
        pieces: dict[int, list[tuple[np.ndarray, np.ndarray]]] = defaultdict(list)
        for leader, (rows, new) in direct.items():
            pieces[leader].append((rows, new))
            for j, moved in self._follow(leader, rows, values_of).items():
                differs = np.isfinite(moved) & (moved != self.original(j))
                pieces[j].append((rows[differs], moved[differs]))
        joined = {j: tuple(map(np.concatenate, zip(*p, strict=True))) for j, p in pieces.items()}
        edits = {j: (rows, new) for j, (rows, new) in joined.items() if len(rows)}
        return self.variants.with_derived(edits, n)

    def _follow(
        self, leader: int, rows: np.ndarray, values_of: EncodedValuesOf
    ) -> dict[int, np.ndarray]:
        """Return the values of a leader's followers, in the rows in which the leader changes."""
        if not (followers := sorted(self._moved[leader] - {leader})):
            return {}
        distinct, inverse = np.unique(values_of(leader)[rows], return_inverse=True)
        moved = {}
        for j in followers:
            original, respond = self.original(j), self._followers.response(leader, j)
            values = respond(self.original(leader), original, distinct)
            moved[j] = self._domains[j].clip(original, values)[inverse]
        rules = self._rules_of(moved)
        return held_inside(rules, moved, lambda j: values_of(j)[rows], self._choices)

    def _score(self, edits: Edits, n: int, *, with_sides: bool = True) -> Scores:
        possible = ~breaks_any(self._rules_of(edits), self._column_reader(edits, n), n)
        for j, (rows, values) in edits.items():
            if j in self._derived:
                possible[rows] &= self._allows_derived(j, values)
        scores = Scores(np.full(n, self.gap), np.full(n, self.side), possible)
        if not possible.any():
            return scores
        edits = edits if possible.all() else _keep_rows(edits, possible)
        predictions = self.variants.predict(edits, int(possible.sum()))
        scores.gaps[possible] = self.goal.gaps(predictions)
        if with_sides:
            decisions = self.variants.decide(edits, predictions)
            scores.sides[possible] = self.goal.sides(predictions, decisions)
        return scores

    def _allows_derived(self, j: int, values: np.ndarray) -> np.ndarray:
        """Return which new values of a derived column its lock or its limits allow."""
        if j not in self._derived_limits:
            return np.isfinite(values)  # No value may become missing, as a ratio over zero would.
        if (domain := self._derived_limits[j]) is None:
            return np.zeros(len(values), dtype=bool)
        return domain.allows(self.original(j), values)

    def _candidates(self, j: int, count: int) -> np.ndarray:
        """Return the domain's candidates, and the furthest values that the rules allow."""
        values, ends = self._domains[j].candidates(self.original(j), count), []
        for rule in self._rules[j]:
            other = self.original(other_column(rule, j))
            if isinstance(rule, Order) and np.isfinite(other):
                low, high = rule.limits(j, np.asarray(other))
                ends += self.between(j, float(low), float(high), 2).tolist()
        if not ends:
            return values
        return np.append(values, np.setdiff1d(ends, [*values, self.original(j)]))

    def _weak_leaders(self) -> list[int]:
        """Return the features that would reach the goal mostly through one of their followers.

        "Spend more, and income follows" is the same row as "earn more, and spending follows". If
        the model hardly heeds spending, the first gives the wrong reason, so it is never offered.
        """
        moved, free = self._moved, {j for j, values in self.candidates.items() if len(values)}
        peers = {
            j: [i for i in moved[j] & free - {j} if moved[i] == moved[j]] for j in sorted(free)
        }
        if not (leaders := [j for j in peers if peers[j]]):
            return []
        ends = np.cumsum([len(self.candidates[j]) for j in leaders])
        rows = dict(zip(leaders, np.split(np.arange(ends[-1]), ends[:-1]), strict=True))
        alone = {j: (rows[j], self.candidates[j]) for j in leaders}
        alone = self.variants.with_derived(alone, ends[-1])
        gaps, _, possible = self._score(alone, ends[-1], with_sides=False)
        effects = {}
        for j in leaders:
            progress = self.gap - gaps[rows[j]]
            # Where a rule bars the way to the goal, an effect the other way shows that j matters.
            is_unhindered = possible[rows[j]].all()
            effects[j] = max(progress.max(), 0) if is_unhindered else np.abs(progress).max()
        return [
            j
            for j in leaders
            if possible[rows[j]].any()
            and effects[j] < _MIN_LEADER_EFFECT * max(effects[i] for i in peers[j])
        ]

    def _rules_of(self, columns: Iterable[int]) -> Sequence[Rule]:
        return list(dict.fromkeys(rule for j in columns for rule in self._rules[j]))

    def _column_reader(self, edits: Edits, n: int) -> EncodedValuesOf:
        """Return a function that gives any column's encoded values in all n variants."""

        @cache
        def values_of(j: int) -> np.ndarray:
            column = np.full(n, self.original(j))
            if j in edits:
                rows, values = edits[j]
                column[rows] = values
            return column

        return values_of


def _keep_rows(edits: Edits, kept: np.ndarray) -> Edits:
    """Return the edits of the variants that the mask keeps, numbered again from zero."""
    numbers = np.cumsum(kept) - 1
    return {
        j: (numbers[rows[kept[rows]]], values[kept[rows]])
        for j, (rows, values) in edits.items()
        if kept[rows].any()
    }
