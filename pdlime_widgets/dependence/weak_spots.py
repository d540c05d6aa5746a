"""Rules under which the error is high: found on one half of the rows, and tested on the other."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr, xlogy

from pdlime_widgets.core.column import object_array
from pdlime_widgets.core.formatting import format_number
from pdlime_widgets.core.progress import Steps, stage
from pdlime_widgets.core.scoring import deviance_power, deviances
from pdlime_widgets.core.table import Table
from pdlime_widgets.dependence.context import PDContext
from pdlime_widgets.dependence.groups import ENOUGH_ROWS, effective_rows
from pdlime_widgets.dependence.observed import Scored, why_no_outcomes
from pdlime_widgets.dependence.rules import FEWEST_ROWS, Condition, Rule, Splitter, searched_rows

_MOST_RULES = 5
_MOST_CONDITIONS = 3
_FEWEST_SHARE = 0.005
_FALSE_ALARMS = 0.03
"""The chance of reporting any rule where the error is the same everywhere."""

_LEAST_RATIO = 1.25

Path = tuple[tuple[int, Condition], ...]


@dataclass(frozen=True, eq=False)
class Errors:
    """Each scored row's ``loss``. Its ``surprise`` allows for the error that the model foresees."""

    measure: str
    loss: np.ndarray
    surprise: np.ndarray

    @classmethod
    def of(cls, context: PDContext, scored: Scored) -> "Errors":
        data, truth, predicted = context.data, scored.truth, scored.predicted
        if scored.wrong is not None:
            loss = 1.0 * scored.wrong
            return cls("error rate", loss, loss if scored.doubt is None else loss - scored.doubt)
        outputs, levels, gaps = data.model.outputs, data.model.adapter.quantiles, truth - predicted
        if len(levels) == len(outputs):
            level = levels[outputs.position(context.target)]
            loss = np.maximum(level * gaps, (level - 1) * gaps)
            return cls("pinball loss", loss, loss)
        if power := deviance_power(data.model, predicted, truth, data.exposure is not None):
            exposure = 1.0 if data.exposure is None else data.exposure[scored.rows]
            pearson = exposure * gaps**2 / predicted**power
            return cls("mean deviance", deviances(truth, predicted, power), pearson)
        is_chance = np.isin(truth, (0, 1)).all() and predicted.min() >= 0 and predicted.max() <= 1
        foreseen = 2 * predicted * (1 - predicted) * is_chance
        return cls("mean absolute error", np.abs(gaps), np.abs(gaps) - foreseen)

    def shown(self, value: float) -> str:
        return f"{value:.1%}" if self.measure == "error rate" else format_number(value, 3)


class Spot(NamedTuple):
    """``inside`` and ``elsewhere`` are means over all the rows; ``held_out`` over the unseen ones.

    ``positions`` are all the rows of X that meet the rule. It is ``foreseen`` unless the error is
    also beyond what the model's own uncertainty there accounts for.
    """

    rule: Rule
    positions: np.ndarray
    inside: float
    elsewhere: float
    held_out: float
    small: bool
    foreseen: bool


def find_spots(
    table: Table,
    rows: np.ndarray,
    loss: np.ndarray,
    surprise: np.ndarray,
    weights: np.ndarray,
    seed: int,
) -> Steps[list[Spot]]:
    """Return the rules under which ``loss`` is higher than elsewhere, the highest first."""
    order = np.random.default_rng([seed, len(rows)]).permutation(len(rows))
    if len(rows) < 4 * FEWEST_ROWS:
        return []
    candidates = []
    for k, half in enumerate(np.array_split(order, 2)):
        searched, unseen = np.sort(half[: searched_rows(table)]), np.ones(len(rows), dtype=bool)
        unseen[searched] = False
        splitter = yield from stage(Splitter.of(table, rows[searched]), k / 2, k / 2)
        # One wild row must not draw the search to itself.
        tamed = np.minimum(loss[searched], np.sort(loss[searched])[-FEWEST_ROWS // 2])
        search = _Search(splitter, tamed, weights[searched])
        rules = yield from stage(search.rules(), k / 2, (k + 1) / 2)
        candidates += [(rank, rule, unseen) for rank, rule in enumerate(rules)]
    spots, rest = [], np.ones(len(rows), dtype=bool)
    for rank, rule, unseen in sorted(candidates, key=lambda one: (one[0], len(one[1].columns))):
        holds = rule.holds(np.arange(table.n_rows))
        met = holds[rows]
        # A rule must be more than its overlap with an earlier one, and the first get most trust.
        here, there = met & rest & unseen, ~met & rest & unseen
        if 2 * here.sum() < np.sum(met & unseen):
            continue
        if _chance(loss, weights, here, there) > _FALSE_ALARMS / 2 ** (rank + 2):
            continue
        inside, elsewhere, held_out, others = (
            float(np.average(loss[at], weights=weights[at]))
            for at in (met, ~met, met & unseen, ~met & unseen)
        )
        if inside >= _LEAST_RATIO * elsewhere and held_out >= _LEAST_RATIO * others:
            small = effective_rows(weights[met & unseen]) < ENOUGH_ROWS
            foreseen = _chance(surprise, weights, here, there) > _FALSE_ALARMS / 4
            numbers = inside, elsewhere, held_out
            spots.append(Spot(rule, np.flatnonzero(holds), *numbers, small, foreseen))
            rest &= ~met
        yield 1.0
    return sorted(spots, key=lambda spot: -spot.inside)


def _chance(values: np.ndarray, weights: np.ndarray, here: np.ndarray, there: np.ndarray) -> float:
    """Return the p-value of a higher mean ``here``, by Welch's test with weights.

    Neither side is taken to vary less than both together, as a few rows may agree by luck.
    """
    counts = [effective_rows(weights[at]) for at in (here, there)]
    if min(counts) < FEWEST_ROWS / 2:
        return 1.0
    means, variance = [], 0.0
    both = here | there
    pulls = weights[both] * (values[both] - np.average(values[both], weights=weights[both]))
    for at in (here, there):
        own, weight = values[at], weights[at]
        means.append(np.average(own, weights=weight))
        squares = np.sum((weight * (own - means[-1])) ** 2)
        variance += max(squares, len(own) * np.mean(pulls**2)) / weight.sum() ** 2
    if not variance:
        return 1.0
    return float(stdtr(min(counts) - 1, (means[1] - means[0]) / np.sqrt(variance)))


class _Search:
    """Finds the best rule, sets its rows aside, and looks again."""

    def __init__(self, splitter: Splitter, loss: np.ndarray, weights: np.ndarray) -> None:
        self._splitter, self._loss, self._weights = splitter, loss, weights
        # Where errors are rare, a rule needs rows enough to expect one or two.
        rare = min(1.5 * loss.var() / (loss.mean() ** 2 or 1), len(loss) / 20)
        self._fewest = round(max(FEWEST_ROWS, _FEWEST_SHARE * len(loss), rare))
        self._left = np.arange(len(loss))

    def rules(self) -> Steps[list[Rule]]:
        found: list[Rule] = []
        while len(found) < _MOST_RULES and (starts := self._longer(())):
            path = max(map(self._grown, starts), key=self._merit)
            if len(found) > 1 and self._merit(path) <= 0:
                break
            found.append(_rule(path))
            self._left = np.setdiff1d(self._left, self._inside(path))
            yield len(found) / _MOST_RULES
        return found

    def _inside(self, path: Path) -> np.ndarray:
        return self._left[_rule(path).holds(self._splitter.rows[self._left])]

    def _mean(self, at: np.ndarray) -> float:
        return float(np.average(self._loss[at], weights=self._weights[at])) if len(at) else -np.inf

    def _merit(self, path: Path) -> float:
        """Return twice the rule's log quasi-likelihood ratio, less what luck would add to it."""
        inside, left = self._inside(path), self._left
        mean, own = self._mean(left), self._mean(inside)
        if len(inside) in (0, len(left)) or own <= mean:
            return -np.inf
        weights, weight = self._weights[left], self._weights[inside].sum()
        others = max(weights.sum() * mean - weight * own, 0)
        expected = (weights.sum() - weight) * mean
        ratio = xlogy(weight * own, own / mean) + xlogy(others, others / expected)
        dispersion = np.sum((weights * (self._loss[left] - mean)) ** 2) / weights.sum() / mean
        luck = sum(condition.choices + np.log(len(self._splitter.columns)) for _, condition in path)
        return float(2 * (ratio / dispersion - luck))

    def _longer(self, path: Path) -> list[Path]:
        """Return the path with each of the best next conditions, on its worse side."""
        splits = self._splitter.best(
            self._inside(path), self._loss[:, None], self._weights, self._fewest
        )
        sides = ([(*path, (j, c)), (*path, (j, c.opposite()))] for j, c, _, _ in splits)
        return [max(pair, key=lambda side: self._mean(self._inside(side))) for pair in sides]

    def _grown(self, path: Path) -> Path:
        paths = [path]
        while len(paths[-1]) < _MOST_CONDITIONS and (longer := self._longer(paths[-1])):
            path = max(longer, key=self._merit)
            # The first condition was placed before the others had narrowed the rows.
            paths.append(max([path, *self._longer(path[1:])], key=self._merit))
        return max(paths, key=self._merit)


def _rule(path: Path) -> Rule:
    rule = Rule()
    for j, condition in sorted(path, key=lambda step: step[0]):
        rule = rule.narrowed(j, condition)
    return rule


class WeakSpots(NamedTuple):
    spots: list[Spot]
    errors: Errors
    scored: Scored

    @classmethod
    def of(cls, context: PDContext) -> Steps["WeakSpots"]:
        scored = yield from stage(Scored.of(context, "weak_spots"), 0, 0.5)
        errors, seed = Errors.of(context, scored), context.data.seed
        # Errors of rounding have patterns of their own.
        exact = errors.loss.max() <= 1e-6 * np.abs(scored.truth).max() and scored.wrong is None
        search = find_spots(
            context.table, scored.rows, errors.loss, errors.surprise, scored.weights, seed
        )
        return cls([] if exact else (yield from stage(search, 0.5, 1)), errors, scored)

    @classmethod
    def if_possible(cls, context: PDContext) -> Steps["WeakSpots | None"]:
        """None if there are no outcomes to compare with."""
        return None if why_no_outcomes(context.data) else (yield from cls.of(context))

    def to_frame(self) -> pd.DataFrame:
        spots = self.spots
        frame = pd.DataFrame(
            {
                "rule": pd.Series([str(spot.rule) for spot in spots], dtype=str),
                "rows": np.array([len(spot.positions) for spot in spots], dtype=int),
                "error": np.array([spot.inside for spot in spots]),
                "elsewhere": np.array([spot.elsewhere for spot in spots]),
                "held_out": np.array([spot.held_out for spot in spots]),
                "small": np.array([spot.small for spot in spots], dtype=bool),
                "foreseen": np.array([spot.foreseen for spot in spots], dtype=bool),
                "positions": object_array(spot.positions for spot in spots),
            }
        )
        notes = [f"The error is the {self.errors.measure}.", *map(str, self.scored.notices)]
        frame.attrs["note"] = " ".join(notes)
        return frame
