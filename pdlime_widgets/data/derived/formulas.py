"""Fits one column as an exact function of others: a curve, steps, a sum or a product.

Everything here works on encoded values. Each ``fit_`` function returns None unless its formula
gives every row's value, up to the column's own rounding. A formula has far fewer parameters than X
has rows, so a few rows determine it, and all the others test it.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.interpolate import CubicSpline

Formula = Callable[..., np.ndarray]
"""A function from the sources' encoded values to those of the derived column."""

_QUICK_CHECK_ROWS = 64
_FITTED_POINTS = 2_000
_SPARE_POINTS = 4
"""An exact formula must meet this many more distinct points than it has parameters."""

_COARSEST_ROUNDING = 0.5
"""Rounding to more than this share of a column's spread would let mere correlation pass."""

_MAX_PIECES = 8
_PERIODS = (24, 12, 7, 365, 365.25, 366, 360, 52, 53, 60, 31, 30, 168, 1_440, 2 * math.pi, 1)
"""The periods that people give to waves: the hours of a day, the months of a year and so on."""

_SECONDS = (3_600, 86_400)


@dataclass(frozen=True)
class Precision:
    """How exactly a column's numbers are stored. The default is exactly."""

    decimals: int | None = None  # How many they are rounded to, if at all. It is -1 for whole tens.
    noise: float = 0.0  # The most that floating-point arithmetic or a text file can have moved one

    @classmethod
    def of(cls, encoded: np.ndarray) -> "Precision":
        values = encoded[np.isfinite(encoded)]
        if not len(values):
            return cls()
        largest = float(np.abs(values).max())
        noise = max(min(5e-6 * largest, 1e-4 * float(values.std())), 1e-12 * largest)
        # Single precision holds 0.1 only to seven digits.
        is_single = (values == values.astype(np.float32)).all()
        slack = np.abs(values) * (2e-7 if is_single else 1e-13)
        few_values = values[:: len(values) // _QUICK_CHECK_ROWS + 1]
        for decimals in range(-3, 9):
            if 10.0**-decimals < largest * (2e-6 if is_single and decimals > 0 else 1e-11):
                break
            if np.abs(few_values.round(decimals) - few_values).max() > 2e-7 * largest:
                continue
            if (np.abs(values.round(decimals) - values) <= slack).all():
                return cls(decimals, noise)
        return cls(None, noise)

    @property
    def step(self) -> float:
        """The distance between two neighboring rounded numbers, or 0 if they are not rounded."""
        return 0.0 if self.decimals is None else 10.0**-self.decimals

    def rounded(self, numbers: np.ndarray) -> np.ndarray:
        return numbers if self.decimals is None else numbers.round(self.decimals)

    def matches(self, computed: np.ndarray, stored: np.ndarray) -> np.ndarray:
        """Return where computed numbers equal the stored ones, up to rounding. NaN matches NaN."""
        return np.isclose(computed, stored, rtol=0, atol=self.noise + self.step / 2, equal_nan=True)

    def was_rounded(self, computed: np.ndarray, stored: np.ndarray) -> bool:
        """Return whether the stored numbers were rounded after they were computed."""
        with np.errstate(invalid="ignore"):
            return bool(self.step and (np.abs(computed - stored) > self.step / 100).any())


@dataclass(frozen=True, eq=False)
class Fitted:
    """A formula as the column applies it: rounded, and with a value where it is not defined."""

    formula: Formula
    precision: Precision
    is_rounded: bool  # Whether X's column is rounded. If not, only the fit's error is rounded away.
    if_missing: float  # The value where a source is missing
    if_undefined: float  # The value where the formula has none, as for 0 / 0

    def __call__(self, *sources: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            numbers = self.formula(*sources)
            rounded = self.precision.rounded(numbers)
            is_near = np.abs(rounded - numbers) <= self.precision.noise / 1e6
        numbers = np.where(is_near | self.is_rounded, rounded, numbers)
        numbers = np.where(np.isfinite(numbers), numbers, self.if_undefined)
        return np.where(np.isnan(sources).any(axis=0), self.if_missing, numbers)


def _confirmed(
    formula: Formula,
    sources: Sequence[np.ndarray],
    y: np.ndarray,
    precision: Precision,
    slack: float,
) -> Fitted | None:
    """Return the formula if it holds in every row. It may be off by ``slack`` rounding steps."""
    with np.errstate(all="ignore"):
        computed = formula(*sources)
    is_missing = np.isnan(sources).any(axis=0)
    is_defined = np.isfinite(computed) & ~is_missing
    errors = np.abs(computed[is_defined] - y[is_defined])
    if is_defined.mean() < 0.25 or not errors.max() <= precision.noise + slack * precision.step:
        return None
    is_rounded = precision.was_rounded(computed[is_defined], y[is_defined])
    if is_rounded and precision.step > _COARSEST_ROUNDING * y[is_defined].std():
        return None
    if_missing, if_undefined = np.unique(y[is_missing]), np.unique(y[~is_defined & ~is_missing])
    if len(if_missing) > 1 or len(if_undefined) > 1:
        return None
    # If X never divides by zero, the model may not cope with NaN, so a usual value stands in.
    middle = is_defined.sum() // 2
    usual = if_undefined[0] if len(if_undefined) else np.partition(y[is_defined], middle)[middle]
    return Fitted(formula, precision, is_rounded, [*if_missing, np.nan][0], usual)


@dataclass(frozen=True, eq=False)
class _WeightedSum:
    """A constant, plus a coefficient times each of the ``terms`` of the sources."""

    terms: Callable[..., Sequence[np.ndarray]]
    coefficients: np.ndarray

    def __call__(self, *sources: np.ndarray) -> np.ndarray:
        pairs = zip(self.coefficients[1:], self.terms(*sources), strict=True)
        return self.coefficients[0] + sum(coefficient * term for coefficient, term in pairs)


def _fit_terms(
    terms: Callable[..., Sequence[np.ndarray]],
    sources: Sequence[np.ndarray],
    y: np.ndarray,
    precision: Precision,
) -> Fitted | None:
    """Fit y as a weighted sum of some terms, by least squares. Round weights are preferred."""
    sampled = slice(None, None, len(y) // _FITTED_POINTS + 1)
    with np.errstate(all="ignore"):
        design = np.column_stack([np.ones(len(y[sampled])), *terms(*(x[sampled] for x in sources))])
    usable = np.isfinite(design).all(axis=1) & np.isfinite(y[sampled])
    design, target = design[usable], y[sampled][usable]
    n_parameters = design.shape[1]
    if len(target) < 5 * n_parameters or not (sizes := np.abs(design).max(axis=0)).all():
        return None
    coefficients = np.linalg.lstsq(design / sizes, target)[0] / sizes
    error = np.abs(design @ coefficients - target).max()
    if error > precision.noise + precision.step:
        return None
    # Distinct rows have distinct projections onto an arbitrary direction, which is quick to count.
    n_points = len(np.unique(design @ np.cos(np.arange(n_parameters))))
    if n_points < (n_parameters + _SPARE_POINTS if error <= precision.noise else 6 * n_parameters):
        return None
    # A term that is too small to show is absent, and 0.17000213 is 0.17.
    is_visible = np.abs(coefficients) * sizes > precision.noise + precision.step / 4
    allowed = error + precision.noise / 1e6 if error <= precision.noise else precision.step / 2
    for digits in range(1, 7):
        rounded = np.array([float(f"{number:.{digits}g}") for number in coefficients * is_visible])
        if np.abs(design @ rounded - target).max() <= allowed * (1 + 1e-6) and (
            fitted := _confirmed(_WeightedSum(terms, rounded), sources, y, precision, 0.5)
        ):
            return fitted
    if error > precision.noise and precision.step > target.std() / 10:
        return None
    # Weights that are fitted to rounded numbers are a little off, and less so with more points.
    slack = 0.5 + min(0.5, 3 * math.sqrt(n_parameters / n_points))
    return _confirmed(_WeightedSum(terms, coefficients), sources, y, precision, slack)


def fit_sum(sources: Sequence[np.ndarray], y: np.ndarray, precision: Precision) -> Fitted | None:
    """Fit a sum, a difference or a mean.

    Shares of a fixed whole are refused, since no one of them is more derived than the others.
    """
    fitted = _fit_terms(_identity_terms, sources, y, precision)
    if fitted is None or not isinstance(fitted.formula, _WeightedSum):
        return None
    constant, *weights = fitted.formula.coefficients
    return None if max(weights) < 0 and constant > 0 else fitted


def fit_product(
    sources: Sequence[np.ndarray], powers: Sequence[float], y: np.ndarray, precision: Precision
) -> Fitted | None:
    """Fit a product or a ratio: a multiple of the sources' product, each to its power."""
    return _fit_terms(partial(_product, powers), sources, y, precision) if all(powers) else None


def fit_curve(x: np.ndarray, y: np.ndarray, precision: Precision) -> Formula | None:
    """Fit a function of one column: a usual curve, straight pieces, or any other smooth one."""
    known = np.isfinite(x) & np.isfinite(y)
    xs, first, inverse = np.unique(x[known], return_index=True, return_inverse=True)
    ys = y[known][first]
    # A half that is rounded up in one row may be rounded down in another, but that is rare.
    if not len(xs) or np.mean(np.abs(ys[inverse] - y[known]) > precision.noise) > 0.01:
        return None
    if len(xs) < 2 + _SPARE_POINTS or len(np.unique(ys)) < 4:
        return None
    fits = (_fit_terms(terms, [x], y, precision) for terms in _usual_curves(xs, ys))
    fitted = next(filter(None, fits), None)
    for fit, slack in ((_straight_pieces, 0.75), (_interpolated, 1.0)):
        if fitted is None and (formula := fit(xs, ys, precision)):
            fitted = _confirmed(formula, [x], y, precision, slack)
    return None if fitted is None else partial(_known_first, xs, ys, fitted)


def _known_first(xs: np.ndarray, ys: np.ndarray, otherwise: Formula, x: np.ndarray) -> np.ndarray:
    """Look up a source value that X holds, to round it just as X does, and compute any other."""
    at = np.searchsorted(xs, x).clip(max=len(xs) - 1)
    return np.where(xs[at] == x, ys[at], otherwise(x))


def _identity_terms(*sources: np.ndarray) -> Sequence[np.ndarray]:
    return sources


def _product(powers: Sequence[float], *sources: np.ndarray) -> list[np.ndarray]:
    return [np.prod([x**power for x, power in zip(sources, powers, strict=True)], axis=0)]


def _polynomial(degree: int, origin: float, x: np.ndarray) -> list[np.ndarray]:
    return [(x - origin) ** power for power in range(1, degree + 1)]


def _applied(function: Formula, x: np.ndarray) -> list[np.ndarray]:
    return [function(x)]


def _growth(rate: float, scale: Formula, x: np.ndarray) -> list[np.ndarray]:
    """Return the terms of an exponential or a power. The second absorbs an error in the rate."""
    grown = np.exp(rate * scale(x))
    return [grown, grown * scale(x)]


def _wave(period: float, x: np.ndarray) -> list[np.ndarray]:
    return [np.sin(2 * np.pi * x / period), np.cos(2 * np.pi * x / period)]


def _usual_curves(xs: np.ndarray, ys: np.ndarray) -> Iterator[Callable[..., list[np.ndarray]]]:
    """Yield the terms of the functions that people commonly use, the simplest first."""
    origin = xs[0] if xs[0] > np.ptp(xs) * 100 else 0.0  # Dates are far from zero.
    yield partial(_polynomial, 1, origin)
    for function in (np.square, np.log, np.log1p, np.sqrt, np.reciprocal, np.abs):
        yield partial(_applied, function)
    yield partial(_polynomial, 2, origin)
    rises = np.diff(ys)
    if rises.min() < 0 < rises.max():
        span, longest = np.ptp(xs), xs[-1]
        lengths = [*_PERIODS, span, span + 1, longest, longest + 1]
        lengths += [length * unit for length in _PERIODS for unit in _SECONDS if origin]
        periods = np.array([length / cycles for cycles in (1, 2, 3, 4) for length in lengths])
        yield partial(_wave, _best_period(periods[periods > 2 * np.diff(xs).min()], xs, ys))
    elif (positive := (ys > 0) & (xs > 0)).sum() > _SPARE_POINTS:
        for scale in (np.log, np.positive):
            line = np.polynomial.Polynomial.fit(
                scale(xs[positive]), np.log(ys[positive]), 1, w=ys[positive] ** 0.5
            )
            yield partial(_growth, float(line.deriv()(0)), scale)
    yield from (partial(_polynomial, degree, origin) for degree in (3, 4))


def _best_period(periods: np.ndarray, xs: np.ndarray, ys: np.ndarray) -> float:
    """Return the period of the wave that leaves the least squared error on a few points."""
    few = slice(None, None, len(xs) // _QUICK_CHECK_ROWS + 1)
    periods = np.append(periods, 2 * np.ptp(xs))
    angles = 2 * np.pi * xs[few] / periods[:, None]
    bases = np.linalg.qr(np.stack([np.ones_like(angles), np.sin(angles), np.cos(angles)], -1)).Q
    return float(periods[np.square(ys[few] @ bases).sum(axis=1).argmax()])


def _lines(starts: np.ndarray, lines: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Evaluate ``lines`` of (intercept, slope), each from its start to the next one's."""
    line = lines[np.searchsorted(starts, x, "right")]
    return line[..., 0] + line[..., 1] * x


def _straight_pieces(xs: np.ndarray, ys: np.ndarray, precision: Precision) -> Formula | None:
    """Fit a few straight lines, as in a tariff. Bisection makes each as long as it can be."""

    def line(start: int, stop: int) -> tuple[float, float, bool]:
        x, y = xs[start:stop], ys[start:stop]
        slope = (x - x.mean()) @ (y - y.mean()) / np.square(x - x.mean()).sum()
        intercept = y.mean() - slope * x.mean()
        error = np.abs(intercept + slope * x - y).max()
        return intercept, slope, error <= precision.noise / 100 + 0.7 * precision.step

    lines: list[tuple[float, float]] = []
    stops = [0]
    while (start := stops[-1]) < len(xs):
        if len(lines) == _MAX_PIECES or len(xs) - start < 3 or not line(start, start + 3)[2]:
            return None
        good, bad = start + 3, len(xs) + 1
        while bad - good > 1:
            middle = (good + bad) // 2
            good, bad = (middle, bad) if line(start, middle)[2] else (good, middle)
        lines.append(line(start, good)[:2])
        stops.append(good)
    intercepts, slopes = np.array(lines).T
    is_coarse = precision.step > ys.std() / 20 and not np.allclose(slopes, slopes.round())
    if len(xs) < 8 * len(lines) or is_coarse or not slopes.any():
        return None
    # Two pieces meet where they cross, or else jump between their nearest points.
    before, after = xs[np.array(stops[1:-1], dtype=int) - 1], xs[stops[1:-1]]
    with np.errstate(all="ignore"):
        crossings = -np.diff(intercepts) / np.diff(slopes)
    jumps = [_round_cut(*gap) for gap in zip(before, after, strict=True)]
    crosses = (crossings > before) & (crossings <= after)
    apart_before = np.abs(np.diff(intercepts) + np.diff(slopes) * before)
    just_crossed = apart_before <= precision.noise + precision.step
    uncrossed = np.where(just_crossed, np.nextafter(before, after), jumps)
    return partial(_lines, np.where(crosses, crossings, uncrossed), np.array(lines))


def _interpolate(xs: np.ndarray, ys: np.ndarray, is_cubic: bool, x: np.ndarray) -> np.ndarray:
    """Evaluate a curve through every point, which goes on straight beyond the first and last."""
    inside = x.clip(xs[0], xs[-1])
    values = CubicSpline(xs, ys)(inside) if is_cubic else np.interp(inside, xs, ys)
    slopes = (ys[[2, -1]] - ys[[0, -3]]) / (xs[[2, -1]] - xs[[0, -3]])
    return values + (x - inside) * np.where(x < inside, *slopes)


def _interpolated(xs: np.ndarray, ys: np.ndarray, precision: Precision) -> Formula | None:
    """Interpolate the points, if they are so smooth that each half of them predicts the other."""
    if len(xs) < 60 or precision.step > ys.std() / 100:
        return None
    # A spline would swing between rounded points that lie close together.
    is_cubic = not precision.step
    for half in (0, 1):
        x, y = xs[half::2], ys[half::2]
        test_x, test_y = xs[half + 1 : -1 : 2], ys[half + 1 : -1 : 2]
        errors = np.abs(_interpolate(x, y, is_cubic, test_x) - test_y)
        allowed = precision.noise + precision.step
        # Where points are far apart, the bend between them bounds what interpolation can miss.
        bends = np.abs(CubicSpline(x, y)(test_x) - np.interp(test_x, x, y))
        bends = np.convolve(bends, np.ones(3), "same")
        if np.mean(errors <= allowed) < 0.8 or (errors > allowed + 2 * bends).any():
            return None
    return partial(_interpolate, xs, ys, is_cubic)


@dataclass(frozen=True, eq=False)
class Steps:
    """Bins or a lookup: ``levels[i]`` holds from ``cuts[i - 1]`` up to just below ``cuts[i]``."""

    cuts: np.ndarray
    levels: np.ndarray
    if_missing: float
    gaps: np.ndarray  # The source's values in X just below and just above each cut: shape (cuts, 2)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        levels = self.levels[self.cuts.searchsorted(x, "right")]
        return np.where(np.isnan(x), self.if_missing, levels)


def fit_steps(x: np.ndarray, y: np.ndarray, most: int) -> Steps | None:
    """Fit up to ``most`` steps. The caller must judge whether so many could fit by chance."""
    is_missing = np.isnan(x)
    xs, first, inverse = np.unique(x[~is_missing], return_index=True, return_inverse=True)
    ys, if_missing = y[~is_missing][first], np.unique(y[is_missing])
    if len(if_missing) > 1 or not np.array_equal(ys[inverse], y[~is_missing], equal_nan=True):
        return None
    changes = np.flatnonzero((ys[1:] != ys[:-1]) & ~(np.isnan(ys[1:]) & np.isnan(ys[:-1])))
    if not len(xs) or len(changes) >= most:
        return None
    gaps = np.column_stack([xs[changes], xs[changes + 1]])
    cuts = np.array([_round_cut(low, high) for low, high in gaps.tolist()])
    levels = ys[np.append(changes, -1)]
    # Where X has no missing source, a missing one gets a real level, which the model accepts.
    return Steps(cuts, levels, [*if_missing, ys[inverse[0]]][0], gaps)


def _round_cut(low: float, high: float) -> float:
    """Return the roundest number between two values, since people cut bins at round numbers."""
    if not math.isfinite(high - low):
        return high if math.isfinite(high) else math.nextafter(low, high)
    largest = math.ceil(math.log10(max(abs(low), abs(high))))
    units = (size * 10.0**power for power in range(largest, largest - 17, -1) for size in (1, 0.5))
    round_numbers = (float(f"{math.ceil(low / unit - 1e-9) * unit:.15g}") for unit in units)
    cut = next((number for number in round_numbers if low <= number <= high), high)
    return cut if cut > low else math.nextafter(low, high)
