"""The search for the fewest and smallest changes that reach a goal.

Every single change is scored. The most promising are extended by another feature, and so on, until
enough sets of features reach the goal. Each set's changes then shrink on ever finer grids. Where
there are few possible changes all are tried, so the answer is the optimum.

A change that makes an impossible row is not scored, but is extended by the change that makes room
for it. Where two changes miss a narrow goal on either side, the search looks between them.
"""

from collections import Counter
from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations, islice
from math import comb
from typing import NamedTuple, Protocol

import numpy as np

from pdlime_widgets.analyses.counterfactuals.straddles import REACHED, Straddle, find_straddles
from pdlime_widgets.core.progress import Steps
from pdlime_widgets.data.table import evenly_spaced

UNUSED = -1
"""In a matrix of features: this row makes fewer changes."""

_EXHAUSTIVE = 20_000
_EXTENSIONS = 6_000
_COARSE = 240
_GRID = 600
_LINE = 24
_RIVALS = 8
_STRADDLES = 64
_NARROWINGS = 10
_PRECISION = 0.002
"""Shrinking ends at a grid this fine, as a share of the distance."""


class Changes(NamedTuple):
    """Rows that differ from the instance: column ``features[i, k]`` is at ``places[i, k]``."""

    features: np.ndarray
    places: np.ndarray

    def take(self, rows: np.ndarray | slice) -> "Changes":
        return Changes(self.features[rows], self.places[rows])


def stacked(parts: Sequence[Changes]) -> Changes:
    ends = np.cumsum([len(part.features) for part in parts])
    shape = ends[-1], max(part.features.shape[1] for part in parts)
    whole = Changes(np.full(shape, UNUSED), np.zeros(shape))
    for (features, places), end in zip(parts, ends, strict=True):
        cells = slice(end - len(features), end), slice(features.shape[1])
        whole.features[cells], whole.places[cells] = features, places
    return whole


class Scores(NamedTuple):
    """What the model says of some rows.

    Attributes
    ----------
    gaps : ndarray of float
        How far each is from the goal.
    sides : ndarray of int
        `REACHED`, or which way it misses: below or above a range, or with which other class.
    possible : ndarray of bool
        False for a row that breaks a rule. It was not scored, and has the instance's gap and side.
    """

    gaps: np.ndarray
    sides: np.ndarray
    possible: np.ndarray


class Problem(Protocol):
    """One instance and its goal."""

    gap: float
    """How far the instance's output is from the goal."""

    side: int
    """Which way it misses the goal."""

    candidates: dict[int, np.ndarray]
    """For each feature that may change, the places worth trying."""

    def own(self, j: int) -> float: ...

    def scale(self, j: int) -> float | None:
        """Return the feature's unit of distance, or None if any change of it counts 1."""

    def between(self, j: int, low: float, high: float, count: int) -> np.ndarray: ...

    def inside(self, j: int, low: float, high: float, count: int) -> np.ndarray:
        """Return places strictly between two, with more decimals if it takes that."""

    def moved(self, j: int) -> frozenset[int]:
        """Return the feature and those that follow it."""

    def score(self, changes: Changes) -> Scores: ...

    def repairs(self, changes: Changes) -> Changes:
        """Return impossible rows with one more change each, which mends a rule that they break."""


@dataclass
class Answer:
    features: tuple[int, ...]
    places: np.ndarray
    distance: float
    radius: float = 0.0
    """How far around it, in units of distance, a better one may still lie."""

    @property
    def rank(self) -> tuple[int, float]:
        return len(self.features), round(self.distance, 12)

    @property
    def changes(self) -> Changes:
        return Changes(np.array([self.features], dtype=int), self.places[None])


class _Scored(NamedTuple):
    changes: Changes
    distances: np.ndarray
    gaps: np.ndarray
    sides: np.ndarray
    possible: np.ndarray

    @property
    def reached(self) -> np.ndarray:
        return self.sides == REACHED

    def answer(self, row: int) -> Answer:
        features, places = self.changes.features[row], self.changes.places[row]
        used, distance = features != UNUSED, float(self.distances[row])
        return Answer(tuple(features[used].tolist()), places[used], distance, distance)


class Search:
    def __init__(self, problem: Problem, n: int, max_changes: int) -> None:
        self._problem, self._n = problem, n
        self._candidates = {j: places for j, places in problem.candidates.items() if len(places)}
        self._depth = min(max_changes, len(self._candidates))
        size = max(self._candidates, default=0) + 2  # The last is UNUSED's.
        self._own, self._scales = np.zeros(size), np.full(size, np.nan)
        for j in self._candidates:
            self._own[j], self._scales[j] = problem.own(j), problem.scale(j) or np.nan
        self._found: list[Answer] = []
        self._singles: _Scored
        self.nearest: Answer | None = None
        """The attempt that came closest to the goal, if any came closer than the instance."""
        self._least_gap = problem.gap

    def steps(self) -> Steps[list[Answer]]:
        """Return up to n answers, best first, no two of which move the same features."""
        last = None
        for depth in range(1, self._depth + 1):
            changes = self._every(depth) if last is None else self._deeper(depth, last)
            if changes is None:
                break
            last = self._score(changes)
            if depth == 1:
                self._singles = last
            self._found += self._best_of_each_set(last) + self._between_misses(last)
            yield 0.8 * depth / self._depth
            if len(self._distinct(self._found)) >= self._n:
                break
        yield from self._shrink()
        return self._distinct(self._found)[: self._n]

    def _score(self, changes: Changes) -> _Scored:
        scored = _Scored(changes, self._distances(changes), *self._problem.score(changes))
        gaps = scored.gaps
        if gaps.min() < self._least_gap - 1e-12 * abs(self._least_gap):
            self._least_gap, closest = gaps.min(), np.flatnonzero(gaps == gaps.min())
            self.nearest = scored.answer(closest[scored.distances[closest].argmin()])
        return scored

    def _distances(self, changes: Changes) -> np.ndarray:
        features, places = changes
        measured = np.abs(places - self._own[features]) / self._scales[features]
        return np.where(np.isnan(measured), features != UNUSED, measured).sum(axis=1)

    def _moved(self, features: Iterable[int]) -> frozenset[int]:
        return frozenset().union(*map(self._problem.moved, features))

    def _is_new(self, features: Sequence[int]) -> bool:
        """Whether none of them follows another, and no smaller answer lies among them."""
        moved = [self._problem.moved(j) for j in features]
        if any(len(one.intersection(features)) > 1 for one in moved):
            return False
        together = frozenset().union(*moved)
        return not any(together.issuperset(answer.features) for answer in self._found)

    def _distinct(self, answers: Iterable[Answer]) -> list[Answer]:
        kept: dict[frozenset[int], Answer] = {}
        for answer in sorted(answers, key=lambda answer: answer.rank):
            if not any(set(other.features) < set(answer.features) for other in kept.values()):
                kept.setdefault(self._moved(answer.features), answer)
        return list(kept.values())

    def _every(self, depth: int) -> Changes | None:
        sets = combinations(self._candidates, depth)
        grids = [
            _product(features, [self._candidates[j] for j in features])
            for features in sets
            if depth == 1 or self._is_new(features)
        ]
        return stacked(grids) if grids else None

    def _deeper(self, depth: int, last: _Scored) -> Changes | None:
        both = self._extended(depth, last), self._repaired(last)
        parts = [part for part in both if part is not None]
        if not parts:
            return None
        longer = stacked(parts)
        order = longer.features.argsort(axis=1)
        return Changes(*(np.take_along_axis(part, order, axis=1) for part in longer))

    def _repaired(self, last: _Scored) -> Changes | None:
        if last.possible.all():
            return None
        impossible = evenly_spaced(np.flatnonzero(~last.possible), _EXTENSIONS // 2)
        repairs = self._problem.repairs(last.changes.take(impossible))
        sets, numbers = np.unique(repairs.features, axis=0, return_inverse=True)
        is_new = np.array([self._is_new(features) for features in sets.tolist()], dtype=bool)
        return repairs.take(is_new[numbers.ravel()]) if is_new.any() else None

    def _extended(self, depth: int, last: _Scored) -> Changes | None:
        # The coefficients of Π (1 + count × t) are the numbers of changes of each depth.
        if comb(len(self._candidates), depth) <= _EXHAUSTIVE // 20:
            counts = np.poly([-float(len(places)) for places in self._candidates.values()])
            if counts[depth] <= _EXHAUSTIVE:
                return self._every(depth)
        coarse, parts, total = self._thinned(self._singles), [], 0
        moves = self._singles.changes.take(coarse)
        allowed: dict[tuple[int, ...], np.ndarray] = {}
        for row in self._promising(last, coarse if depth == 2 else None).tolist():
            features = tuple(last.changes.features[row].tolist())
            if features not in allowed:
                new = [j for j in self._candidates if j not in features]
                new = [j for j in new if self._is_new((*features, j))]
                allowed[features] = np.flatnonzero(np.isin(moves.features, new))
            more = allowed[features]
            parts.append(np.column_stack([np.full(len(more), row), more]))
            if (total := total + len(more)) >= _EXTENSIONS:
                break
        if not total:
            return None
        rows, more = np.vstack(parts).T
        both = zip(last.changes.take(rows), moves.take(more), strict=True)
        return Changes(*map(np.hstack, both))

    def _thinned(self, singles: _Scored) -> np.ndarray:
        """Return a few of each feature's changes: the best for their distance, and a spread.

        A change that does nothing alone may do much beside another.
        """
        count, kept, start = int(np.clip(_COARSE // len(self._candidates), 4, 40)), [], 0
        for j, places in self._candidates.items():
            rows, start = np.arange(start, start + len(places)), start + len(places)
            rows = rows[singles.possible[rows]]
            if len(rows) > count and np.isnan(self._scales[j]):
                best = rows[np.argsort(singles.gaps[rows], kind="stable")[: count // 2]]
                rows = np.union1d(best, evenly_spaced(rows, count // 2))
            elif len(rows) > count:
                outwards = rows[np.argsort(singles.distances[rows], kind="stable")]
                record = np.minimum.accumulate(singles.gaps[outwards])
                front = outwards[np.diff(record, prepend=np.inf) < 0]
                front = evenly_spaced(front[::-1], count // 2)
                rows = np.union1d(front, evenly_spaced(rows, count - len(front)))
            kept.append(rows)
        return np.concatenate(kept)

    def _promising(self, scored: _Scored, among: np.ndarray | None) -> np.ndarray:
        """Order the rows to extend: by turns the closest to the goal, and the best value."""
        rows = np.arange(len(scored.gaps)) if among is None else among
        rows = rows[(scored.possible & ~scored.reached)[rows]]
        gaps, sets = scored.gaps[rows], _set_numbers(scored.changes.features[rows])
        turns = np.full(len(rows), np.inf)
        for merit in (gaps, (gaps - self._problem.gap) / scored.distances[rows]):
            order = np.lexsort((merit, sets))
            firsts = np.flatnonzero(np.diff(sets[order], prepend=-1))
            sizes = np.diff(firsts, append=len(order))
            set_ranks = np.argsort(np.argsort(merit[order[firsts]], kind="stable"))
            # A set's second best comes after the best of the next three sets.
            turn = 3.5 * np.arange(len(order)) + np.repeat(set_ranks - 3.5 * firsts, sizes)
            turns[order] = np.minimum(turns[order], turn)
        return rows[np.argsort(turns, kind="stable")]

    def _best_of_each_set(self, scored: _Scored) -> list[Answer]:
        rows = np.flatnonzero(scored.reached)
        rows = rows[np.argsort(scored.distances[rows], kind="stable")]
        firsts = np.unique(_set_numbers(scored.changes.features[rows]), return_index=True)[1]
        return [scored.answer(row) for row in rows[np.sort(firsts)][: 2 * self._n + _RIVALS]]

    def _between_misses(self, scored: _Scored) -> list[Answer]:
        """Return the answers that lie between two rows which miss the goal on different sides."""
        straddles, answers = self._nearest_straddles(scored), []
        for _ in range(_NARROWINGS):
            grids = [(one, self._across(scored.changes, one)) for one in straddles]
            if not (grids := [(one, grid) for one, grid in grids if len(grid.features)]):
                break
            inner, start, straddles = self._score(stacked([grid for _, grid in grids])), 0, []
            reached = inner.reached
            for one, grid in grids:
                rows, start = start + np.arange(len(grid.features)), start + len(grid.features)
                if len(hits := rows[reached[rows]]):
                    answers.append(inner.answer(hits[inner.distances[hits].argmin()]))
                elif len(rows := rows[inner.possible[rows]]):
                    own = self._own[grid.features[0, one.at]]
                    places = inner.changes.places[rows, one.at]
                    straddles.append(one.narrowed(places, inner.sides[rows], own))
        nearest_last = sorted(answers, key=lambda answer: -answer.distance)
        return list({answer.features: answer for answer in nearest_last}.values())

    def _nearest_straddles(self, scored: _Scored) -> list[Straddle]:
        """The sets of features take turns, since a tree may jump over the goal in any of them."""
        if (scored.reached | (scored.sides == self._problem.side)).all():
            return []
        rows = np.flatnonzero(scored.possible)
        own = np.where(np.isnan(self._scales), np.nan, self._own)
        found = find_straddles(
            *scored.changes.take(rows), scored.sides[rows], own, self._problem.side
        )
        found = [one._replace(row=int(rows[one.row])) for one in found]
        found.sort(key=lambda one: scored.distances[one.row])
        counts: Counter[bytes] = Counter()
        turns = []
        for one in found:
            turns.append(counts[key := scored.changes.features[one.row].tobytes()])
            counts[key] += 1
        in_turn = (found[at] for at in np.argsort(turns, kind="stable"))
        # Nothing lies between two whole numbers that are next to each other.
        wide = (one for one in in_turn if len(self._across(scored.changes, one).features))
        return list(islice(wide, _STRADDLES))

    def _across(self, changes: Changes, straddle: Straddle) -> Changes:
        features, axes = changes.features[straddle.row], list(changes.places[straddle.row, :, None])
        axes[straddle.at] = self._problem.inside(features[straddle.at], *straddle.ends, _LINE)
        return _product(features.tolist(), axes)

    def _shrink(self) -> Generator[float, None, None]:
        while True:
            best = self._distinct(self._found)[: self._n]
            worst = best[-1].rank if len(best) == self._n else (np.inf, np.inf)
            hopeful = [
                (at, answer)
                for at, answer in enumerate(self._found)
                if answer.radius and (answer.rank[0], answer.distance - answer.radius) <= worst
            ]
            grids = [self._around(answer) for _, answer in hopeful]
            if not grids:
                return
            if not len((changes := stacked(grids)).features):
                continue
            scored, start = self._score(changes), 0
            counts, reached = (changes.features != UNUSED).sum(axis=1), scored.reached
            for (at, answer), grid in zip(hopeful, grids, strict=True):
                rows = start + np.flatnonzero(reached[start : start + len(grid.features)])
                start += len(grid.features)
                if len(rows):
                    row = rows[np.lexsort((scored.distances[rows], counts[rows]))[0]]
                    self._found[at] = better = scored.answer(row)
                    if len(better.features) == len(answer.features):
                        better.radius = answer.radius
            yield 0.9

    def _around(self, answer: Answer) -> Changes:
        """Return the nearer rows on a grid around an answer, and narrow its next grid."""
        features, k = answer.features, len(answer.features)
        count = max(3, int(_GRID ** (1 / k))) if k > 1 else 4 * _LINE
        axes, lines, fine = [], [], True
        for at, (j, place) in enumerate(zip(features, answer.places.tolist(), strict=True)):
            radius, own = answer.radius * self._scales[j], self._own[j]
            if np.isnan(radius):
                few = len(self._candidates[j]) <= count
                axes.append(self._candidates[j] if few else np.array([place]))
                line = np.zeros(0)
            else:
                places = self._problem.between(j, place - radius, place + radius, count)
                fine &= len(places) < count - 2  # Rounding may cost a coarse grid its two ends.
                axes.append(np.append(places[(places != own) & (places != place)], place))
                inner = place + np.clip(own - place, -radius, radius)
                line = self._problem.between(j, min(inner, place), max(inner, place), _LINE)
            if k > 1:
                fixed = list(answer.places[:, None])
                lines.append(_product(features, [*fixed[:at], line[line != own], *fixed[at + 1 :]]))
                # The beam may have missed that this change is not needed.
                lines.append(Changes(*(np.delete(part, at, axis=1) for part in answer.changes)))
        spacing = 2 * answer.radius / (count - 1)
        done = fine or spacing < _PRECISION * answer.distance
        answer.radius = 0.0 if done else min(1.5 * spacing, 0.6 * answer.radius)
        grid = stacked([_product(features, axes), *lines])
        return grid.take(self._distances(grid) < answer.distance * (1 - 1e-12))


def _product(features: Sequence[int], axes: Sequence[np.ndarray]) -> Changes:
    if len(axes) == 1:
        return Changes(np.full((len(axes[0]), 1), features[0]), axes[0][:, None])
    places = np.stack(np.meshgrid(*axes, indexing="ij", copy=False), axis=-1).reshape(-1, len(axes))
    return Changes(np.broadcast_to(np.array(features), places.shape), places)


def _set_numbers(features: np.ndarray) -> np.ndarray:
    """Return a number for each row, the same where they change the same features."""
    numbers = np.zeros(len(features), dtype=int)
    for column in features.T:
        numbers = np.unique(numbers * (column.max(initial=0) + 1) + column, return_inverse=True)[1]
    return numbers
