"""The search for the fewest and smallest changes to an instance x that reach a goal.

Among the possible rows x′ that reach the goal, it minimizes first the number of changed features,
and then the distance

    Σⱼ |x′ⱼ − xⱼ| / MADⱼ,  where a changed category, or a filled-in missing value, counts as 1.

It is a beam search, which takes these steps:

1. Score every single change, on a grid of up to 256 values for each feature.
2. Extend the most promising changes by another feature, and repeat until enough sets of features
   reach the goal. A change that makes an impossible row is extended by one that makes room for it.
3. Where two neighboring values miss a narrow goal on opposite sides, look between them.
4. Shrink each answer's changes on ever finer grids.

While there are at most 20,000 combinations of one size, step 2 tries them all, so on a small table
the best answer is the optimum. Otherwise the search can miss a narrow peak in the model's output,
or changes that do nothing except all together. All values here are encoded values.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, islice
from math import comb
from typing import NamedTuple

import numpy as np

from pdlime_widgets.analyses.counterfactuals.goal import REACHED
from pdlime_widgets.analyses.counterfactuals.problem import UNUSED, Changes, Problem
from pdlime_widgets.core.progress import Steps
from pdlime_widgets.data.table import evenly_spaced

_MAX_EXHAUSTIVE = 20_000
_MAX_EXTENSIONS = 6_000
"""About how many rows the beam scores at each depth."""

_COARSE_CHANGES = 240
"""About how many of the single changes are used as extensions."""

_SPARE_ANSWERS = 8
"""Extra answers to keep at each depth, since shrinking can change their order."""

_MAX_BRACKETS = 64
_MAX_NARROWINGS = 10
_LINE_POINTS = 24
_GRID_POINTS = 600
_PRECISION = 0.002
"""Shrinking stops when the grid's spacing is this share of the answer's distance."""


@dataclass
class Answer:
    """One set of changes.

    ``radius`` is how far around it a better one may still lie, in units of distance. It is zero
    once shrinking has finished.
    """

    features: tuple[int, ...]
    values: np.ndarray
    distance: float
    radius: float = 0.0

    @property
    def rank(self) -> tuple[int, float]:
        """The key that the search minimizes."""
        return len(self.features), round(self.distance, 12)

    @property
    def changes(self) -> Changes:
        return Changes(np.array([self.features], dtype=int), self.values[None])


class _Scored(NamedTuple):
    """Rows of changes, with their distances and their `Scores`."""

    changes: Changes
    distances: np.ndarray
    gaps: np.ndarray
    sides: np.ndarray
    possible: np.ndarray

    @property
    def reached(self) -> np.ndarray:
        return self.sides == REACHED

    def answer(self, row: int) -> Answer:
        features, values = self.changes.features[row], self.changes.values[row]
        used, distance = features != UNUSED, float(self.distances[row])
        return Answer(tuple(features[used].tolist()), values[used], distance, radius=distance)


class _Bracket(NamedTuple):
    """Two values of one feature that miss the goal on different ``sides``, so it may lie between.

    The feature is the k-th one that this ``row`` changes. The row's other changes stay as they are.
    """

    row: int
    k: int
    ends: tuple[float, float]
    sides: tuple[int, int]

    def narrowed(self, values: np.ndarray, sides: np.ndarray, original: float) -> "_Bracket":
        """Return the smaller bracket nearest to the original, given the sides of inner values."""
        values = np.concatenate([self.ends[:1], values, self.ends[1:]])
        sides = np.concatenate([self.sides[:1], sides, self.sides[1:]])
        crossings = np.flatnonzero(np.diff(sides))
        i = crossings[np.abs(values[crossings] + values[crossings + 1] - 2 * original).argmin()]
        return self._replace(ends=(values[i], values[i + 1]), sides=(sides[i], sides[i + 1]))


class Search:
    """One search for up to n answers, each of which changes at most ``max_changes`` features.

    ``nearest`` is the attempt that came closest to the goal, if any beat the instance itself.
    """

    def __init__(self, problem: Problem, n: int, max_changes: int) -> None:
        self._problem, self._n = problem, n
        self._candidates = {j: values for j, values in problem.candidates.items() if len(values)}
        self._max_depth = min(max_changes, len(self._candidates))
        size = max(self._candidates, default=0) + 2  # UNUSED indexes the extra entry at the end.
        self._originals, self._scales = np.zeros(size), np.full(size, np.nan)
        for j in self._candidates:
            self._originals[j], self._scales[j] = problem.original(j), problem.scale(j) or np.nan
        self._answers: list[Answer] = []
        self._singles: _Scored
        self._smallest_gap = problem.gap
        self.nearest: Answer | None = None

    def steps(self) -> Steps[list[Answer]]:
        """Run the search, and return the answers, best first. No two move the same features."""
        scored = None
        for depth in range(1, self._max_depth + 1):
            changes = self._all_changes(1) if scored is None else self._next_depth(depth, scored)
            if changes is None:
                break
            scored = self._score(changes)
            if depth == 1:
                self._singles = scored
            self._answers += self._best_of_each_set(scored) + self._search_brackets(scored)
            yield 0.8 * depth / self._max_depth
            if len(self._distinct_answers()) >= self._n:
                break
        yield from self._shrink()
        return self._distinct_answers()[: self._n]

    # Scoring changes, and keeping the answers

    def _score(self, changes: Changes) -> _Scored:
        scored = _Scored(changes, self._distances(changes), *self._problem.score(changes))
        gap = scored.gaps.min()
        if gap < self._smallest_gap - 1e-12 * abs(self._smallest_gap):
            self._smallest_gap, closest = gap, np.flatnonzero(scored.gaps == gap)
            self.nearest = scored.answer(closest[scored.distances[closest].argmin()])
        return scored

    def _distances(self, changes: Changes) -> np.ndarray:
        features, values = changes
        measured = np.abs(values - self._originals[features]) / self._scales[features]
        return np.where(np.isnan(measured), features != UNUSED, measured).sum(axis=1)

    def _best_of_each_set(self, scored: _Scored) -> list[Answer]:
        """Return the nearest row that reaches the goal, for each of the best sets of features."""
        rows = np.flatnonzero(scored.reached)
        rows = rows[np.argsort(scored.distances[rows], kind="stable")]
        firsts = np.unique(_set_ids(scored.changes.features[rows]), return_index=True)[1]
        return [scored.answer(row) for row in rows[np.sort(firsts)][: 2 * self._n + _SPARE_ANSWERS]]

    def _distinct_answers(self) -> list[Answer]:
        """Return the answers by rank, without those that repeat or contain a better one."""
        kept: dict[frozenset[int], Answer] = {}
        for answer in sorted(self._answers, key=lambda answer: answer.rank):
            if not any(set(other.features) < set(answer.features) for other in kept.values()):
                moved = frozenset().union(*map(self._problem.moved, answer.features))
                kept.setdefault(moved, answer)
        return list(kept.values())

    def _is_worth_trying(self, features: Sequence[int]) -> bool:
        """Return whether none of the features follows another, and they hold no known answer."""
        moved = [self._problem.moved(j) for j in features]
        if any(len(group.intersection(features)) > 1 for group in moved):
            return False
        together = frozenset().union(*moved)
        return not any(together.issuperset(answer.features) for answer in self._answers)

    # Steps 1 and 2: single changes, and their extensions

    def _all_changes(self, depth: int) -> Changes | None:
        """Return every combination of candidates for this many features."""
        grids = [
            Changes.grid(features, [self._candidates[j] for j in features])
            for features in combinations(self._candidates, depth)
            if depth == 1 or self._is_worth_trying(features)
        ]
        return Changes.stack(grids) if grids else None

    def _next_depth(self, depth: int, previous: _Scored) -> Changes | None:
        """Return the rows to score with one more change, each with its features in order."""
        is_small = self._count_changes(depth) <= _MAX_EXHAUSTIVE
        extended = self._all_changes(depth) if is_small else self._extend(depth, previous)
        parts = [part for part in (extended, self._repair(previous)) if part is not None]
        if not parts:
            return None
        changes = Changes.stack(parts)
        order = changes.features.argsort(axis=1)
        return Changes(*(np.take_along_axis(array, order, axis=1) for array in changes))

    def _count_changes(self, depth: int) -> float:
        """Count the combinations of this size. Too many sets of features count as infinity."""
        if comb(len(self._candidates), depth) > _MAX_EXHAUSTIVE // 20:
            return np.inf
        # The count is the coefficient of t^depth in the product of (1 + candidates × t).
        return np.poly([-float(len(values)) for values in self._candidates.values()])[depth]

    def _extend(self, depth: int, previous: _Scored) -> Changes | None:
        """Combine the most promising rows with a coarse choice of the single changes."""
        coarse, pairs, total = self._coarse_singles(), [], 0
        singles = self._singles.changes.take(coarse)
        extensions: dict[tuple[int, ...], np.ndarray] = {}
        rows = coarse if depth == 2 else np.arange(previous.changes.n_rows)
        for row in self._by_promise(previous, rows).tolist():
            features = tuple(previous.changes.features[row].tolist())
            if features not in extensions:
                others = [j for j in self._candidates if j not in features]
                others = [j for j in others if self._is_worth_trying((*features, j))]
                extensions[features] = np.flatnonzero(np.isin(singles.features, others))
            added = extensions[features]
            pairs.append(np.column_stack([np.full(len(added), row), added]))
            if (total := total + len(added)) >= _MAX_EXTENSIONS:
                break
        if not total:
            return None
        rows, added = np.vstack(pairs).T
        halves = zip(previous.changes.take(rows), singles.take(added), strict=True)
        return Changes(*map(np.hstack, halves))

    def _coarse_singles(self) -> np.ndarray:
        """Return the rows of a few single changes of each feature: the best, and an even spread.

        The spread is there because a change that does nothing alone may do much beside another.
        """
        singles, kept, start = self._singles, [], 0
        count = int(np.clip(_COARSE_CHANGES // len(self._candidates), 4, 40))
        for j, values in self._candidates.items():
            rows, start = np.arange(start, start + len(values)), start + len(values)
            rows = rows[singles.possible[rows]]
            if len(rows) > count and np.isnan(self._scales[j]):
                best = rows[np.argsort(singles.gaps[rows], kind="stable")[: count // 2]]
                rows = np.union1d(best, evenly_spaced(rows, count // 2))
            elif len(rows) > count:
                # The best are on the Pareto front: closer to the goal than any smaller change.
                outwards = rows[np.argsort(singles.distances[rows], kind="stable")]
                record = np.minimum.accumulate(singles.gaps[outwards])
                front = outwards[np.diff(record, prepend=np.inf) < 0]
                front = evenly_spaced(front[::-1], count // 2)
                rows = np.union1d(front, evenly_spaced(rows, count - len(front)))
            kept.append(rows)
        return np.concatenate(kept)

    def _by_promise(self, scored: _Scored, rows: np.ndarray) -> np.ndarray:
        """Sort the rows that can be extended, the most promising first.

        Two rankings take turns: by the gap to the goal, and by progress per unit of distance.
        Within each, the sets of features take turns too, so that one set cannot fill the beam.
        """
        rows = rows[(scored.possible & ~scored.reached)[rows]]
        gaps, sets = scored.gaps[rows], _set_ids(scored.changes.features[rows])
        turns = np.full(len(rows), np.inf)
        for cost in (gaps, (gaps - self._problem.gap) / scored.distances[rows]):
            order = np.lexsort((cost, sets))
            firsts = np.flatnonzero(np.diff(sets[order], prepend=-1))
            sizes = np.diff(firsts, append=len(order))
            set_ranks = np.argsort(np.argsort(cost[order[firsts]], kind="stable"))
            # A set's second best row comes after the best rows of the next three sets.
            turn = 3.5 * np.arange(len(order)) + np.repeat(set_ranks - 3.5 * firsts, sizes)
            turns[order] = np.minimum(turns[order], turn)
        return rows[np.argsort(turns, kind="stable")]

    def _repair(self, previous: _Scored) -> Changes | None:
        """Extend the impossible rows by a change that makes room for them."""
        if previous.possible.all():
            return None
        impossible = evenly_spaced(np.flatnonzero(~previous.possible), _MAX_EXTENSIONS // 2)
        repairs = self._problem.repairs(previous.changes.take(impossible))
        sets, set_of_row = np.unique(repairs.features, axis=0, return_inverse=True)
        keep = np.array([self._is_worth_trying(features) for features in sets.tolist()], dtype=bool)
        return repairs.take(keep[set_of_row.ravel()]) if keep.any() else None

    # Step 3: narrow goals, which a grid steps over

    def _search_brackets(self, scored: _Scored) -> list[Answer]:
        """Narrow each bracket until a value reaches the goal. Return each set's nearest answer."""
        brackets, answers = self._nearest_brackets(scored), []
        for _ in range(_MAX_NARROWINGS):
            grids = [(bracket, self._grid_inside(scored.changes, bracket)) for bracket in brackets]
            if not (grids := [(bracket, grid) for bracket, grid in grids if grid.n_rows]):
                break
            inner = self._score(Changes.stack([grid for _, grid in grids]))
            reached, start, brackets = inner.reached, 0, []
            for bracket, grid in grids:
                rows, start = start + np.arange(grid.n_rows), start + grid.n_rows
                if len(hits := rows[reached[rows]]):
                    answers.append(inner.answer(hits[inner.distances[hits].argmin()]))
                elif len(rows := rows[inner.possible[rows]]):
                    original = self._originals[grid.features[0, bracket.k]]
                    values = inner.changes.values[rows, bracket.k]
                    brackets.append(bracket.narrowed(values, inner.sides[rows], original))
        nearest_last = sorted(answers, key=lambda answer: -answer.distance)
        return list({answer.features: answer for answer in nearest_last}.values())

    def _nearest_brackets(self, scored: _Scored) -> list[_Bracket]:
        """Return the brackets that are nearest to the instance.

        The sets of features take turns, since a tree may jump right over the goal in any of them.
        """
        if (scored.reached | (scored.sides == self._problem.side)).all():
            return []
        originals = np.where(np.isnan(self._scales), np.nan, self._originals)
        brackets = _find_brackets(scored, originals, self._problem.side)
        brackets.sort(key=lambda bracket: scored.distances[bracket.row])
        counts: Counter[bytes] = Counter()
        turns = []
        for bracket in brackets:
            turns.append(counts[key := scored.changes.features[bracket.row].tobytes()])
            counts[key] += 1
        in_turn = (brackets[i] for i in np.argsort(turns, kind="stable"))
        # Nothing lies between two consecutive whole numbers.
        wide = (each for each in in_turn if self._grid_inside(scored.changes, each).n_rows)
        return list(islice(wide, _MAX_BRACKETS))

    def _grid_inside(self, changes: Changes, bracket: _Bracket) -> Changes:
        features, axes = changes.features[bracket.row], list(changes.values[bracket.row, :, None])
        j = features[bracket.k]
        axes[bracket.k] = self._problem.strictly_between(j, *bracket.ends, _LINE_POINTS)
        return Changes.grid(features.tolist(), axes)

    # Step 4: shrinking

    def _shrink(self) -> Steps[None]:
        """Replace answers by nearer ones, for as long as one could still enter the best n."""
        while True:
            best = self._distinct_answers()[: self._n]
            cutoff = best[-1].rank if len(best) == self._n else (np.inf, np.inf)
            hopeful = [
                (i, answer)
                for i, answer in enumerate(self._answers)
                if answer.radius and (answer.rank[0], answer.distance - answer.radius) <= cutoff
            ]
            if not hopeful:
                return
            grids = [self._grid_around(answer) for _, answer in hopeful]
            if not (changes := Changes.stack(grids)).n_rows:
                continue
            scored, start = self._score(changes), 0
            n_changed, reached = (changes.features != UNUSED).sum(axis=1), scored.reached
            for (i, answer), grid in zip(hopeful, grids, strict=True):
                rows = start + np.flatnonzero(reached[start : start + grid.n_rows])
                start += grid.n_rows
                if len(rows):
                    row = rows[np.lexsort((scored.distances[rows], n_changed[rows]))[0]]
                    self._answers[i] = better = scored.answer(row)
                    if len(better.features) == len(answer.features):
                        better.radius = answer.radius
            yield 0.9

    def _grid_around(self, answer: Answer) -> Changes:
        """Return the nearer rows on a grid around an answer, and reduce the answer's radius.

        An answer with several changes also gets each one shrunk alone, and each one left out.
        """
        features, size = answer.features, len(answer.features)
        count = max(3, int(_GRID_POINTS ** (1 / size))) if size > 1 else 4 * _LINE_POINTS
        axes, extras, is_complete = [], [], True
        for k, (j, value) in enumerate(zip(features, answer.values.tolist(), strict=True)):
            radius, original = answer.radius * self._scales[j], self._originals[j]
            if np.isnan(radius):  # Every change of this feature is equally far.
                has_few = len(self._candidates[j]) <= count
                axes.append(self._candidates[j] if has_few else np.array([value]))
                line = np.zeros(0)
            else:
                values = self._problem.between(j, value - radius, value + radius, count)
                # A short axis holds every value in the radius. Rounding alone can drop two.
                is_complete &= len(values) < count - 2
                axes.append(np.append(values[(values != original) & (values != value)], value))
                inner = value + np.clip(original - value, -radius, radius)
                line = self._problem.between(j, min(inner, value), max(inner, value), _LINE_POINTS)
            if size > 1:
                alone = list(answer.values[:, None])
                alone[k] = line[line != original]
                extras.append(Changes.grid(features, alone))
                extras.append(Changes(*(np.delete(array, k, axis=1) for array in answer.changes)))
        spacing = 2 * answer.radius / (count - 1)
        is_done = is_complete or spacing < _PRECISION * answer.distance
        answer.radius = 0.0 if is_done else min(1.5 * spacing, 0.6 * answer.radius)
        grid = Changes.stack([Changes.grid(features, axes), *extras])
        return grid.take(self._distances(grid) < answer.distance * (1 - 1e-12))


def _find_brackets(scored: _Scored, originals: np.ndarray, instance_side: int) -> list[_Bracket]:
    """Return the pairs of neighbors, along any one feature, that miss on different sides.

    ``originals`` has the instance's value for each feature, or NaN where nothing lies between two
    values, as in a category.
    """
    (features, values), brackets = scored.changes, []
    for k in range(features.shape[1]):
        rows = np.flatnonzero(scored.possible & np.isfinite(originals[features[:, k]]))
        if not len(rows):
            continue
        # Rows that differ only in their k-th value lie on one line.
        keys = np.column_stack([features[rows], np.delete(values[rows], k, axis=1)])
        _, firsts, lines = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        lines, starts = lines.ravel(), originals[features[rows[firsts], k]]
        # A line also gets the feature's original value, taken to be on the instance's side. Beside
        # another change that is a guess, so it is made only if the line ends short of that value.
        below, above = (
            np.bincount(lines, compare(values[rows, k], starts[lines]))
            for compare in (np.less, np.greater)
        )
        added = np.flatnonzero((below * above == 0) | (features.shape[1] == 1))
        along = np.concatenate([values[rows, k], starts[added]])
        sides = np.concatenate([scored.sides[rows], np.full(len(added), instance_side)])
        lines = np.concatenate([lines, added])
        order = np.lexsort((along, lines))
        a, b = order[:-1], order[1:]
        both_miss = (sides[a] != REACHED) & (sides[b] != REACHED)
        crosses = (lines[a] == lines[b]) & (sides[a] != sides[b]) & both_miss
        brackets += [
            # The added values come last in the arrays, so the lower index is a scored row.
            _Bracket(int(rows[min(i, j)]), k, (along[i], along[j]), (sides[i], sides[j]))
            for i, j in zip(a[crosses].tolist(), b[crosses].tolist(), strict=True)
        ]
    return brackets


def _set_ids(features: np.ndarray) -> np.ndarray:
    """Return a number for each row, which is the same for rows that change the same features."""
    ids = np.zeros(len(features), dtype=int)
    for column in features.T:
        ids = np.unique(ids * (column.max(initial=0) + 1) + column, return_inverse=True)[1]
    return ids
