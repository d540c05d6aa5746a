"""Finds weak spots: rules, such as ``age > 70``, under which the model's error is high.

A rule is reported if its error is at least 1.25 times that elsewhere, and one of two searches shows
that this is beyond chance:

1. Rules of up to three conditions are found on one half of the rows, and tested on the other half
   by Welch's test. If the error is the same everywhere, this reports a rule 1% of the time.
2. Single conditions are found and tested on all the rows, by a permutation test with Bonferroni's
   correction for the columns and thresholds tried. Its false-alarm rate is about 2%.

Of two rules that hold mostly the same rows, only the more telling one is reported.

Finding nothing does not prove that there is nothing. `_detectable_error` estimates how large a weak
spot could have been missed.
"""

from bisect import bisect_left
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri, xlogy

from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.dependence.groups import ENOUGH_ROWS, effective_rows
from pdlime_widgets.analyses.diagnostics.observed import Scored, why_no_outcomes
from pdlime_widgets.analyses.diagnostics.splitter import MIN_ROWS, Splitter, searched_rows
from pdlime_widgets.analyses.diagnostics.statistics import permutation_p_value, welch_p_value
from pdlime_widgets.core.formatting import count_of
from pdlime_widgets.core.progress import Steps, stage
from pdlime_widgets.core.units import Units
from pdlime_widgets.data.column import object_array
from pdlime_widgets.data.conditions import Condition, Levels, Rule
from pdlime_widgets.data.table import sample_rows
from pdlime_widgets.models.scoring import deviance_power, deviances

_MAX_RULES = 5
_MAX_CONDITIONS = 3
_MIN_ROW_SHARE = 0.005
_MIN_SEARCHED_ROWS = 4 * MIN_ROWS
_MIN_ERROR_RATIO = 1.25
_FALSE_ALARMS_IN_HALVES = 0.01
_FALSE_ALARMS_IN_SCAN = 0.02
_MAX_THRESHOLDS = 64
"""Neighboring thresholds choose nearly the same rows, so no more than this count as tests."""

_NESTED_SHARE, _NESTED_SHARE_IF_UNRELATED = 0.7, 0.95
"""A rule repeats another if this share of its rows meets both. Unrelated ones share no column."""

_ONE_SIDED_Z = 2.0
_UNFORESEEN_P_VALUE = 0.0075
_POWER = 0.8

_Path = tuple[tuple[int, Condition], ...]
"""A rule's conditions with their columns, in the order in which the search added them."""


class ErrorMeasure(NamedTuple):
    """A way to measure error. ``is_rate`` says that it is the share of wrong decisions."""

    name: str
    is_rate: bool = False

    def format(self, error: float) -> str:
        return Units(self.is_rate, error or 1).value(error)


ABSOLUTE_ERROR = ErrorMeasure("mean absolute error")


@dataclass(frozen=True, eq=False)
class Errors:
    """The model's ``loss`` on each scored row.

    ``adjusted_loss`` allows for the error that the model itself expects, by its probabilities or by
    the noise of a count. ``shortfall`` is positive where the prediction is too low, and averages
    zero where the model leans neither way.
    """

    measure: ErrorMeasure
    loss: np.ndarray
    adjusted_loss: np.ndarray
    shortfall: np.ndarray

    @classmethod
    def of(cls, context: PDContext, scored: Scored) -> "Errors":
        """Measure the errors in the way that suits the model."""
        data, truth, predicted = context.data, scored.truth, scored.predicted
        if (decided := scored.decided) is not None:
            loss = adjusted = 1.0 * (decided != scored.true_classes)
            if scored.probabilities is not None:
                adjusted = loss - 1 + scored.probabilities[np.arange(len(loss)), decided]
            shortfall = truth - (decided == context.output)
            return cls(ErrorMeasure("error rate", is_rate=True), loss, adjusted, shortfall)
        quantiles, residuals = data.model.adapter.quantiles, truth - predicted
        if len(quantiles) == len(data.model.outputs):
            quantile = quantiles[context.output]
            loss = np.maximum(quantile * residuals, (quantile - 1) * residuals)
            return cls(ErrorMeasure("pinball loss"), loss, loss, quantile - (residuals <= 0))
        if power := deviance_power(data.model, predicted, truth, data.exposure is not None):
            exposure = 1.0 if data.exposure is None else data.exposure[scored.rows]
            pearson = exposure * residuals**2 / predicted**power
            loss = deviances(truth, predicted, power)
            return cls(ErrorMeasure("mean deviance"), loss, pearson, residuals)
        is_binary = np.isin(truth, (0, 1)).all() and predicted.min() >= 0 and predicted.max() <= 1
        loss, expected = np.abs(residuals), 2 * predicted * (1 - predicted) * is_binary
        return cls(ABSOLUTE_ERROR, loss, loss - expected, residuals)


class Confusion(NamedTuple):
    """A kind of mistake: the ``true`` class, the ``decided`` one, and its share of all mistakes."""

    true: int
    decided: int
    share: float


class Spot(NamedTuple):
    """A rule under which the mean ``error`` is high. The rows of X at ``positions`` meet it.

    ``held_out`` is the error in only the rows that the search did not see, or NaN if it saw all.
    ``foreseen`` says that the model's own uncertainty accounts for the error. ``direction`` is the
    way in which the predictions lean here, and ``confusion`` a classifier's commonest mistake.

    ``parts`` has shape (2, 2). It divides ``error``, and then ``elsewhere``, into what is due to
    predictions that are too low and what is not. With three or more classes, the first part is the
    commonest mistake. ``repeats`` are the weak spots that were dropped for holding the same rows.
    """

    rule: Rule
    positions: np.ndarray
    measure: ErrorMeasure
    error: float
    elsewhere: float
    held_out: float
    small: bool
    foreseen: bool
    direction: Literal["too low", "too high", "both"]
    confusion: Confusion | None
    parts: np.ndarray
    repeats: tuple["Spot", ...] = ()


class WeakSpots(NamedTuple):
    """A model's weak spots, the worst first.

    If there are none, ``verdict`` says so, and how large a one could have been missed.
    """

    spots: list[Spot]
    scored: Scored
    note: str
    verdict: str = ""

    @classmethod
    def of(cls, context: PDContext) -> Steps["WeakSpots"]:
        """Run both searches. This raises an `InputError` if there are no outcomes."""
        scored = yield from stage(Scored.of(context, "weak_spots"), 0, 0.5)
        return (yield from stage(cls.among(context, scored), 0.5, 1))

    @classmethod
    def among(cls, context: PDContext, scored: Scored) -> Steps["WeakSpots"]:
        """Run both searches on rows that have been predicted already."""
        errors = Errors.of(context, scored)
        note = _measure_note(context, errors.measure, scored)
        # Rounding errors have patterns of their own, which must not be reported.
        rounding = 1e-6 * np.abs(scored.truth).max() if scored.decided is None else 0
        if errors.loss.max() <= rounding:
            rows = count_of(len(scored.rows), "row")
            return cls([], scored, note, f"The model makes no error on these {rows}.")
        finder = _SpotFinder(context, scored, errors)
        if len(scored.rows) >= _MIN_SEARCHED_ROWS:
            yield from stage(finder.search_halves(), 0, 0.8)
            yield from stage(finder.scan_columns(), 0.8, 1)
        spots = sorted(_without_repeats(finder.spots), key=lambda spot: -spot.error)
        return cls(spots, scored, note, "" if spots else _nothing_found(context, errors, scored))

    @classmethod
    def if_possible(cls, context: PDContext) -> Steps["WeakSpots | None"]:
        """Run both searches, or return None if there are no outcomes to compare with."""
        return None if why_no_outcomes(context.data) else (yield from cls.of(context))

    def to_frame(self) -> pd.DataFrame:
        spots = self.spots
        frame = pd.DataFrame(
            {
                "rule": pd.Series([str(spot.rule) for spot in spots], dtype=str),
                "rows": np.array([len(spot.positions) for spot in spots], dtype=int),
                "error": np.array([spot.error for spot in spots]),
                "elsewhere": np.array([spot.elsewhere for spot in spots]),
                "held_out": np.array([spot.held_out for spot in spots]),
                "small": np.array([spot.small for spot in spots], dtype=bool),
                "foreseen": np.array([spot.foreseen for spot in spots], dtype=bool),
                "positions": object_array(spot.positions for spot in spots),
                "direction": pd.Series([spot.direction for spot in spots], dtype=str),
            }
        )
        notes = [self.note, self.verdict, *map(str, self.scored.notices)]
        frame.attrs["note"] = " ".join(filter(None, notes))
        return frame


class _SpotFinder:
    """Collects the ``spots`` that pass their tests. A test leaves out the rows of earlier spots."""

    def __init__(self, context: PDContext, scored: Scored, errors: Errors) -> None:
        self._data, self._table = context.data, context.table
        self._scored, self._errors = scored, errors
        self._remaining = np.ones(len(scored.rows), dtype=bool)
        self.spots: list[Spot] = []

    def search_halves(self) -> Steps[None]:
        """Find rules of several conditions on each half of the rows, and test them on the other."""
        rows, loss, weights = self._scored.rows, self._errors.loss, self._scored.weights
        order = np.random.default_rng([self._data.seed, len(rows)]).permutation(len(rows))
        candidates = []
        for k, half in enumerate(np.array_split(order, 2)):
            searched = np.sort(half[: searched_rows(self._table)])
            held_out = np.ones(len(rows), dtype=bool)
            held_out[searched] = False
            splitter = yield from stage(Splitter.of(self._table, rows[searched]), k / 2, k / 2)
            search = _RuleSearch(splitter, _capped(loss[searched]), weights[searched])
            rules = yield from stage(search.rules(), k / 2, (k + 1) / 2)
            candidates += [(rank, rule, held_out) for rank, rule in enumerate(rules)]
        candidates.sort(key=lambda candidate: (candidate[0], len(candidate[1].columns)))
        for rank, rule, held_out in candidates:
            meets, tested = rule.holds(rows), self._remaining & held_out
            # The false-alarm rate is shared out, and each half's first rules get the most of it.
            alpha = _FALSE_ALARMS_IN_HALVES / 2 ** (rank + 2)
            if welch_p_value(loss, weights, meets & tested, ~meets & tested) <= alpha:
                self._add(rule, held_out)
            yield 1.0

    def scan_columns(self) -> Steps[None]:
        """Test single conditions on all the rows, correcting for how many could have been tried.

        This is needed because half of the rows often hold too few errors to confirm a weak spot.
        """
        rows, weights = self._scored.rows, self._scored.weights
        searched = sample_rows(len(rows), searched_rows(self._table), self._data.seed)
        splitter = yield from stage(Splitter.of(self._table, rows[searched]), 0, 0.5)
        loss, min_rows = _capped(self._errors.loss), _min_rows(self._errors.loss[searched])
        while len(self.spots) < _MAX_RULES:
            rest, passed = self._remaining, []
            node = np.flatnonzero(rest[searched])
            for split in splitter.best(node, loss[searched, None], weights[searched], min_rows):
                for side in (split.condition, split.condition.opposite()):
                    inside = side.holds(rows[rest])
                    n_tests = len(splitter.columns) * _n_tests(side, rows[searched[node]], min_rows)
                    p_value = permutation_p_value(loss[rest], weights[rest], inside) * n_tests
                    if p_value <= _FALSE_ALARMS_IN_SCAN:
                        adjusted = _capped(self._errors.adjusted_loss)[rest]
                        foreseen = not _is_significant(adjusted, weights[rest], inside, n_tests)
                        passed.append((p_value, Rule().narrowed(split.j, side), foreseen))
            passed.sort(key=lambda candidate: candidate[0])
            if not any(self._add(rule, None, foreseen) for _, rule, foreseen in passed):
                return
            yield 1.0

    def _add(self, rule: Rule, held_out: np.ndarray | None, foreseen: bool = False) -> bool:
        """Keep a rule that has passed its test, and return whether it was kept.

        It is dropped if its error is only slightly raised, or if most of its rows are in earlier
        spots. ``held_out`` marks the rows that it was tested on, unless that was all of them.
        """
        errors, weights = self._errors, self._scored.weights
        in_table = rule.holds(np.arange(self._table.n_rows))
        meets = in_table[self._scored.rows]
        tested = np.ones(len(meets), dtype=bool) if held_out is None else held_out
        inside, outside = meets & self._remaining & tested, ~meets & self._remaining & tested
        if 2 * inside.sum() < np.sum(meets & tested):
            return False
        error, elsewhere, tested_error, tested_elsewhere = (
            float(np.average(errors.loss[group], weights=weights[group]))
            for group in (meets, ~meets, meets & tested, ~meets & tested)
        )
        ratio = _MIN_ERROR_RATIO
        if error < ratio * elsewhere or tested_error < ratio * tested_elsewhere:
            return False
        if not foreseen:
            p_value = welch_p_value(errors.adjusted_loss, weights, inside, outside)
            foreseen = p_value > _UNFORESEEN_P_VALUE
        confusion, in_first_part = self._confusion(meets), errors.shortfall > 0
        if confusion and len(self._data.model.outputs) > 2:
            true, decided = self._scored.true_classes, self._scored.decided
            in_first_part = np.logical_and(true == confusion.true, decided == confusion.decided)
        parts = np.column_stack([errors.loss * in_first_part, errors.loss * ~in_first_part])
        spot = Spot(
            rule,
            np.flatnonzero(in_table),
            errors.measure,
            error,
            elsewhere,
            held_out=np.nan if held_out is None else tested_error,
            small=effective_rows(weights[meets & tested]) < ENOUGH_ROWS,
            foreseen=foreseen,
            direction=_direction(errors.shortfall[meets], weights[meets]),
            confusion=confusion,
            parts=np.array([np.average(parts[g], 0, weights[g]) for g in (meets, ~meets)]),
        )
        self.spots.append(spot)
        self._remaining = self._remaining & ~meets
        return True

    def _confusion(self, meets: np.ndarray) -> Confusion | None:
        scored, names = self._scored, self._data.model.outputs.names
        if scored.decided is None or scored.true_classes is None:
            return None
        wrong = meets & (scored.decided != scored.true_classes)
        pairs = [scored.true_classes[wrong], scored.decided[wrong]]
        totals = pd.Series(scored.weights[wrong]).groupby(pairs).sum()
        # A tie goes by the names, so that the order of the classes does not matter.
        true, decided = min(
            totals.index[totals == totals.max()], key=lambda p: [names[k] for k in p]
        )
        return Confusion(int(true), int(decided), float(totals.max() / totals.sum()))


def _direction(
    shortfall: np.ndarray, weights: np.ndarray
) -> Literal["too low", "too high", "both"]:
    """Return the way in which most of the error goes, if that is by 3 to 2 and beyond chance."""
    terms = weights * shortfall
    chance = _ONE_SIDED_Z * np.linalg.norm(terms - weights * np.average(shortfall, weights=weights))
    if abs(terms.sum()) <= max(np.abs(terms).sum() / 5, chance):
        return "both"
    return "too low" if terms.sum() > 0 else "too high"


def _without_repeats(spots: list[Spot]) -> list[Spot]:
    """Of nested spots, keep the one that sets the most error apart. An unforeseen one wins."""

    def is_nested(a: Spot, b: Spot) -> bool:
        are_related = not set(a.rule.columns).isdisjoint(b.rule.columns)
        shared = len(np.intersect1d(a.positions, b.positions, assume_unique=True))
        least = _NESTED_SHARE if are_related else _NESTED_SHARE_IF_UNRELATED
        return shared >= least * min(len(a.positions), len(b.positions))

    def merit(spot: Spot) -> tuple[bool, float]:
        return not spot.foreseen, len(spot.positions) * (spot.error - spot.elsewhere) ** 2

    kept: list[Spot] = []
    for spot in sorted(spots, key=merit, reverse=True):
        if (k := next((k for k, other in enumerate(kept) if is_nested(spot, other)), None)) is None:
            kept.append(spot)
        else:
            kept[k] = kept[k]._replace(repeats=(*kept[k].repeats, spot))
    return kept


class _RuleSearch:
    """A greedy search that finds the best rule, sets its rows aside, and looks again."""

    def __init__(self, splitter: Splitter, loss: np.ndarray, weights: np.ndarray) -> None:
        self._splitter, self._loss, self._weights = splitter, loss, weights
        self._min_rows = _min_rows(loss)
        self._remaining = np.arange(len(loss))

    def rules(self) -> Steps[list[Rule]]:
        """Return the candidate rules, in the order in which they were found."""
        rules: list[Rule] = []
        while len(rules) < _MAX_RULES and (starts := self._extensions(())):
            path = max(map(self._grow, starts), key=self._score)
            if len(rules) > 1 and self._score(path) <= 0:
                break
            rules.append(_rule_of(path))
            self._remaining = np.setdiff1d(self._remaining, self._rows_of(path))
            yield len(rules) / _MAX_RULES
        return rules

    def _grow(self, path: _Path) -> _Path:
        """Add conditions one at a time, and return the best of the paths on the way."""
        paths = [path]
        while len(paths[-1]) < _MAX_CONDITIONS and (longer := self._extensions(paths[-1])):
            path = max(longer, key=self._score)
            # The first condition was chosen before the others narrowed the rows, so choose again.
            paths.append(max([path, *self._extensions(path[1:])], key=self._score))
        return max(paths, key=self._score)

    def _extensions(self, path: _Path) -> list[_Path]:
        """Return the path extended by each of the best splits, on its side with the higher loss."""
        node, loss = self._rows_of(path), self._loss[:, None]
        splits = self._splitter.best(node, loss, self._weights, self._min_rows)
        pairs = ([(*path, (j, c)), (*path, (j, c.opposite()))] for j, c, _, _ in splits)
        return [max(pair, key=lambda side: self._mean_loss(self._rows_of(side))) for pair in pairs]

    def _score(self, path: _Path) -> float:
        """Return twice the rule's log quasi-likelihood ratio less its multiple-testing penalty."""
        inside, remaining = self._rows_of(path), self._remaining
        mean, mean_inside = self._mean_loss(remaining), self._mean_loss(inside)
        if len(inside) in (0, len(remaining)) or mean_inside <= mean:
            return -np.inf
        weights, weight_inside = self._weights[remaining], self._weights[inside].sum()
        loss_inside = weight_inside * mean_inside
        loss_outside = max(weights.sum() * mean - loss_inside, 0)
        expected_outside = (weights.sum() - weight_inside) * mean
        ratio = xlogy(loss_inside, mean_inside / mean)
        ratio += xlogy(loss_outside, loss_outside / expected_outside)
        dispersion = np.sum((weights * (self._loss[remaining] - mean)) ** 2) / weights.sum() / mean
        log_columns = np.log(len(self._splitter.columns))
        penalty = sum(condition.log_choices + log_columns for _, condition in path)
        return float(2 * (ratio / dispersion - penalty))

    def _rows_of(self, path: _Path) -> np.ndarray:
        return self._remaining[_rule_of(path).holds(self._splitter.rows[self._remaining])]

    def _mean_loss(self, rows: np.ndarray) -> float:
        if not len(rows):
            return -np.inf
        return float(np.average(self._loss[rows], weights=self._weights[rows]))


def _rule_of(path: _Path) -> Rule:
    rule = Rule()
    for j, condition in sorted(path, key=lambda step: step[0]):
        rule = rule.narrowed(j, condition)
    return rule


def _capped(loss: np.ndarray) -> np.ndarray:
    """Cap the few largest losses, so that one outlier cannot draw a search to itself."""
    return np.minimum(loss, np.sort(loss)[-MIN_ROWS // 2])


def _min_rows(loss: np.ndarray) -> int:
    """Return the fewest rows for a rule. If errors are rare, it is enough to expect one or two."""
    for_rare_errors = min(1.5 * loss.var() / (loss.mean() ** 2 or 1), len(loss) / 20)
    return round(max(MIN_ROWS, _MIN_ROW_SHARE * len(loss), for_rare_errors))


def _n_tests(condition: Condition, rows: np.ndarray, min_rows: int) -> float:
    """Return how many conditions on this one's column count in Bonferroni's correction."""
    if isinstance(condition, Levels):  # Each size of subset gets an equal share of the error rate.
        return len(condition.chosen) * float(np.exp(min(condition.log_choices, 700)))
    values = condition.column.encoded[rows]
    missing = np.isnan(values)
    below = np.cumsum(np.unique(values[~missing], return_counts=True)[1])
    thresholds = np.sum((below + missing.sum() >= min_rows) & (len(rows) - below >= min_rows))
    # Either side of a threshold may be the worse one, and missing values may join either side.
    return float(np.clip(thresholds, 1, _MAX_THRESHOLDS) * 2 * (1 + missing.any()))


def _is_significant(
    values: np.ndarray, weights: np.ndarray, inside: np.ndarray, n_tests: float
) -> bool:
    """Return whether the mean is higher ``inside``, after Bonferroni's correction."""
    return permutation_p_value(values, weights, inside) * n_tests <= _FALSE_ALARMS_IN_SCAN


def _detectable_error(context: PDContext, errors: Errors, weights: np.ndarray) -> float:
    """Return the error at which the scan would usually find a weak spot in a tenth of the rows.

    This plants ever worse weak spots until one is significant. It holds for rows beyond a single
    threshold. A smaller group, or one that takes several conditions, needs a larger error.
    """
    searched = sample_rows(len(weights), searched_rows(context.table), context.data.seed)
    order = searched[np.argsort(errors.loss[searched], kind="stable")]
    loss, weights = errors.loss[order], weights[order]
    group = np.arange(len(loss)) % 10 == 5  # Every tenth row by loss makes a typical group.
    is_rate, size = errors.measure.is_rate, int(group.sum())
    n_tests = context.table.n_columns * 2 * _MAX_THRESHOLDS

    def planted(step: int) -> np.ndarray:
        """Give the group that many mistakes, or raise its losses by that many steps of 2%."""
        worse = loss.copy()
        if is_rate:
            worse[group] = np.arange(size) < step
        else:
            worse[group] = loss[group] * _MIN_ERROR_RATIO * 1.02**step
        return worse

    def is_found(step: int) -> bool:
        return _is_significant(_capped(planted(step)), weights, group, n_tests)

    steps = range(size + 1 if is_rate else 400)
    if (first := bisect_left(steps, True, key=is_found)) == len(steps):
        return np.inf
    # A group with exactly that mean is found half of the time, so add a margin for more power.
    barely = planted(first)[group]
    error = barely.mean() + ndtri(_POWER) * barely.std() / np.sqrt(effective_rows(weights[group]))
    return float(max(error, _MIN_ERROR_RATIO * np.average(loss, weights=weights)))


def _measure_note(context: PDContext, measure: ErrorMeasure, scored: Scored) -> str:
    """Return a sentence that names the error, and what is predicted unless that is obvious."""
    outputs = context.data.model.outputs
    is_plain_regression = outputs.measure == "prediction" and outputs.labels == (0,)
    of_what = "" if measure.is_rate or is_plain_regression else f" of the {scored.quantity}"
    return f"The error is the {measure.name}{of_what}."


def _nothing_found(context: PDContext, errors: Errors, scored: Scored) -> str:
    """Return the sentences that say that nothing was found, and what could have been missed."""
    measure, rows = errors.measure, count_of(len(scored.rows), "row")
    verdict = f"Among {rows}, no group stands out for its errors by more than chance."
    error = np.inf
    if len(scored.rows) >= 10 * ENOUGH_ROWS:  # With fewer rows, the estimate is too optimistic.
        error = _detectable_error(context, errors, scored.weights)
    if not error < (1 if measure.is_rate else np.inf):
        return f"{verdict} With so few rows, even a large weak spot could have been missed."
    overall = float(np.average(errors.loss, weights=scored.weights))
    return (
        f"{verdict} The {measure.name} is {measure.format(overall)} overall. In a tenth of the "
        f"rows it could be up to {measure.format(error)} without being noticed, and more in a "
        "smaller group."
    )
