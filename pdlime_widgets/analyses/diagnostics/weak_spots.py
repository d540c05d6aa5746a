"""Rules under which the error is high: two searches, and the tests that keep them honest."""

from bisect import bisect_left
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri, xlogy

from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.dependence.groups import ENOUGH_ROWS, effective_rows
from pdlime_widgets.analyses.diagnostics.conditions import (
    FEWEST_ROWS,
    Condition,
    Levels,
    Rule,
    Splitter,
    searched_rows,
)
from pdlime_widgets.analyses.diagnostics.observed import Scored, why_no_outcomes
from pdlime_widgets.analyses.diagnostics.significance import permutation_p_value, welch_p_value
from pdlime_widgets.core.formatting import count_of, format_number
from pdlime_widgets.core.progress import Steps, stage
from pdlime_widgets.data.column import object_array
from pdlime_widgets.data.table import Table, sample_rows
from pdlime_widgets.models.scoring import deviance_power, deviances

_MOST_RULES = 5
_MOST_CONDITIONS = 3
_FEWEST_SHARE = 0.005
_FEWEST_SEARCHED_ROWS = 4 * FEWEST_ROWS
_FALSE_ALARMS_IN_HALVES = 0.01
_FALSE_ALARMS_IN_SCAN = 0.02
"""Each search's chance of reporting any rule where the error is the same everywhere."""

_MOST_THRESHOLDS = 64
"""Neighboring thresholds choose nearly the same rows, so more of them add little to that chance."""

_UNFORESEEN_P_VALUE = 0.0075
_POWER = 0.8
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

    A rule that was tested on all the rows has no unseen ones, and its ``held_out`` is NaN.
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
    if len(rows) < _FEWEST_SEARCHED_ROWS:
        return []
    finder = _SpotFinder(table, rows, loss, surprise, weights)
    yield from stage(finder.search_halves(seed), 0, 0.8)
    yield from stage(finder.scan_columns(seed), 0.8, 1)
    return sorted(finder.spots, key=lambda spot: -spot.inside)


def _capped(loss: np.ndarray) -> np.ndarray:
    """Cap the few largest losses, so that one wild row cannot draw a search to itself."""
    return np.minimum(loss, np.sort(loss)[-FEWEST_ROWS // 2])


class _SpotFinder:
    """Collects the ``spots`` that pass their tests. A test leaves out the earlier spots' rows."""

    def __init__(
        self,
        table: Table,
        rows: np.ndarray,
        loss: np.ndarray,
        surprise: np.ndarray,
        weights: np.ndarray,
    ) -> None:
        self._table, self._rows = table, rows
        self._loss, self._surprise, self._weights = loss, surprise, weights
        self._rest = np.ones(len(rows), dtype=bool)
        self.spots: list[Spot] = []

    def search_halves(self, seed: int) -> Steps[None]:
        """Find rules of several conditions on each half of the rows, and test them on the other."""
        table, rows, loss, weights = self._table, self._rows, self._loss, self._weights
        order = np.random.default_rng([seed, len(rows)]).permutation(len(rows))
        candidates = []
        for k, half in enumerate(np.array_split(order, 2)):
            searched, unseen = np.sort(half[: searched_rows(table)]), np.ones(len(rows), dtype=bool)
            unseen[searched] = False
            splitter = yield from stage(Splitter.of(table, rows[searched]), k / 2, k / 2)
            search = _Search(splitter, _capped(loss[searched]), weights[searched])
            rules = yield from stage(search.rules(), k / 2, (k + 1) / 2)
            candidates += [(rank, rule, unseen) for rank, rule in enumerate(rules)]
        for rank, rule, unseen in sorted(candidates, key=lambda one: (one[0], len(one[1].columns))):
            met, tested = rule.holds(rows), self._rest & unseen
            # The first rules of each half get the largest shares of the chance of a false alarm.
            level = _FALSE_ALARMS_IN_HALVES / 2 ** (rank + 2)
            if welch_p_value(loss, weights, met & tested, ~met & tested) <= level:
                self._add(rule, unseen)
            yield 1.0

    def scan_columns(self, seed: int) -> Steps[None]:
        """Test single conditions on all the rows, allowing for how many could have been tried.

        Half of the rows often hold too few errors to confirm even a plain weak spot.
        """
        table, rows, weights = self._table, self._rows, self._weights
        searched = sample_rows(len(rows), searched_rows(table), seed)
        splitter = yield from stage(Splitter.of(table, rows[searched]), 0, 0.5)
        loss, fewest = _capped(self._loss), _fewest_rows(self._loss[searched])
        while len(self.spots) < _MOST_RULES:
            rest, passed = self._rest, []
            left = np.flatnonzero(rest[searched])
            for j, condition, *_ in splitter.best(
                left, loss[searched, None], weights[searched], fewest
            ):
                for side in (condition, condition.opposite()):
                    inside = side.holds(rows[rest])
                    tries = len(splitter.columns) * _tries(side, rows[searched[left]], fewest)
                    p_value = permutation_p_value(loss[rest], weights[rest], inside) * tries
                    if p_value <= _FALSE_ALARMS_IN_SCAN:
                        surprise = _capped(self._surprise)[rest]
                        foreseen = not _is_beyond_chance(surprise, weights[rest], inside, tries)
                        passed.append((p_value, Rule().narrowed(j, side), foreseen))
            passed.sort(key=lambda one: one[0])
            if not any(self._add(rule, None, foreseen) for _, rule, foreseen in passed):
                return
            yield 1.0

    def _add(self, rule: Rule, unseen: np.ndarray | None, foreseen: bool = False) -> bool:
        """Keep a rule that has passed its test, unless it is slight or repeats an earlier one."""
        loss, weights = self._loss, self._weights
        holds = rule.holds(np.arange(self._table.n_rows))
        met, tested = holds[self._rows], np.ones(len(loss), bool) if unseen is None else unseen
        here, there = met & self._rest & tested, ~met & self._rest & tested
        if 2 * here.sum() < np.sum(met & tested):
            return False
        inside, elsewhere, tested_inside, tested_elsewhere = (
            float(np.average(loss[at], weights=weights[at]))
            for at in (met, ~met, met & tested, ~met & tested)
        )
        if inside < _LEAST_RATIO * elsewhere or tested_inside < _LEAST_RATIO * tested_elsewhere:
            return False
        spot = Spot(
            rule,
            np.flatnonzero(holds),
            inside,
            elsewhere,
            held_out=np.nan if unseen is None else tested_inside,
            small=effective_rows(weights[met & tested]) < ENOUGH_ROWS,
            foreseen=foreseen
            or welch_p_value(self._surprise, weights, here, there) > _UNFORESEEN_P_VALUE,
        )
        self.spots.append(spot)
        self._rest = self._rest & ~met
        return True


def _is_beyond_chance(
    values: np.ndarray, weights: np.ndarray, inside: np.ndarray, tries: float
) -> bool:
    """Return whether the mean is higher ``inside``, with Bonferroni's allowance for the tries."""
    return permutation_p_value(values, weights, inside) * tries <= _FALSE_ALARMS_IN_SCAN


def _tries(condition: Condition, rows: np.ndarray, fewest: int) -> float:
    """Return how many tests on a column share its chance of a false alarm with this one."""
    if isinstance(condition, Levels):  # Every size of subset gets an equal share.
        return len(condition.chosen) * float(np.exp(min(condition.choices, 700)))
    places = condition.column.axis[rows]
    missing = np.isnan(places)
    below = np.cumsum(np.unique(places[~missing], return_counts=True)[1])
    allowed = np.sum((below + missing.sum() >= fewest) & (len(rows) - below >= fewest))
    # Either side of a threshold may be the worse, and missing values may join either.
    return float(np.clip(allowed, 1, _MOST_THRESHOLDS) * 2 * (1 + missing.any()))


def _fewest_rows(loss: np.ndarray) -> int:
    """Where errors are rare, a rule needs rows enough to expect one or two."""
    rare = min(1.5 * loss.var() / (loss.mean() ** 2 or 1), len(loss) / 20)
    return round(max(FEWEST_ROWS, _FEWEST_SHARE * len(loss), rare))


def detectable_error(table: Table, errors: Errors, weights: np.ndarray, seed: int) -> float:
    """Return the error at which the scan finds a tenth of the rows in most cases.

    That is for rows beyond one threshold of a number, and for errors that vary as the others do.
    """
    searched = sample_rows(len(weights), searched_rows(table), seed)
    order = searched[np.argsort(errors.loss[searched], kind="stable")]
    loss, weights = errors.loss[order], weights[order]
    group = np.arange(len(loss)) % 10 == 5  # Its errors are spread as all the rows' are.
    is_rate, size = errors.measure == "error rate", int(group.sum())
    tries = table.n_columns * 2 * _MOST_THRESHOLDS

    def worsened(step: int) -> np.ndarray:
        """Give the group that many mistakes, or raise its losses by as many steps of 2%."""
        planted = loss.copy()
        planted[group] = (
            np.arange(size) < step if is_rate else loss[group] * _LEAST_RATIO * 1.02**step
        )
        return planted

    def is_found(step: int) -> bool:
        return _is_beyond_chance(_capped(worsened(step)), weights, group, tries)

    steps = range(size + 1 if is_rate else 400)
    if (first := bisect_left(steps, True, key=is_found)) == len(steps):
        return np.inf
    # A group with just that mean is found half of the time, so its standard error is added.
    barely = worsened(first)[group]
    error = barely.mean() + ndtri(_POWER) * barely.std() / np.sqrt(effective_rows(weights[group]))
    return float(max(error, _LEAST_RATIO * np.average(loss, weights=weights)))


class _Search:
    """Finds the best rule, sets its rows aside, and looks again."""

    def __init__(self, splitter: Splitter, loss: np.ndarray, weights: np.ndarray) -> None:
        self._splitter, self._loss, self._weights = splitter, loss, weights
        self._fewest = _fewest_rows(loss)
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
    """If there are no ``spots``, ``verdict`` says so, and what could have been missed."""

    spots: list[Spot]
    errors: Errors
    scored: Scored
    verdict: str = ""

    @classmethod
    def of(cls, context: PDContext) -> Steps["WeakSpots"]:
        scored = yield from stage(Scored.of(context, "weak_spots"), 0, 0.5)
        errors, seed = Errors.of(context, scored), context.data.seed
        # Errors of rounding have patterns of their own.
        rounding = 1e-6 * np.abs(scored.truth).max() if scored.wrong is None else 0
        if errors.loss.max() <= rounding:
            rows = count_of(len(scored.rows), "row")
            return cls([], errors, scored, f"The model makes no error on these {rows}.")
        search = find_spots(
            context.table, scored.rows, errors.loss, errors.surprise, scored.weights, seed
        )
        spots = yield from stage(search, 0.5, 1)
        return cls(spots, errors, scored, "" if spots else _nothing_found(context, errors, scored))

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
        measure = self.errors.measure
        if self.scored.wrong is None and self.scored.quantity != "prediction":
            measure += f" of the {self.scored.quantity}"
        notes = [f"The error is the {measure}.", self.verdict, *map(str, self.scored.notices)]
        frame.attrs["note"] = " ".join(filter(None, notes))
        return frame


def _nothing_found(context: PDContext, errors: Errors, scored: Scored) -> str:
    rows = count_of(len(scored.rows), "row")
    verdict = f"No rule with a high {errors.measure} held up, among {rows}."
    error = np.inf
    if len(scored.rows) >= 10 * ENOUGH_ROWS:  # With fewer, the estimate is too hopeful.
        error = detectable_error(context.table, errors, scored.weights, context.data.seed)
    if not error < (1 if errors.measure == "error rate" else np.inf):
        return f"{verdict} With so few rows, even a large weak spot could have been missed."
    overall = float(np.average(errors.loss, weights=scored.weights))
    return (
        f"{verdict} The {errors.measure} is {errors.shown(overall)} overall. A tenth of the rows "
        f"with up to {errors.shown(error)} could have been missed, and so could a smaller group "
        "with more."
    )
