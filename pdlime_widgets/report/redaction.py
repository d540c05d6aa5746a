"""Removes from a result the levels and subgroups that too few rows share to be shown in a report.

It changes the result's data, so the charts and sentences that are made from it need no change.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from pdlime_widgets.analyses.dependence import notices as curve_notices
from pdlime_widgets.analyses.dependence.groups import small_notice
from pdlime_widgets.core.formatting import count_of, format_value
from pdlime_widgets.core.notices import Notice
from pdlime_widgets.data.privacy import FEWEST_SHARED_ROWS, RARE_LEVEL
from pdlime_widgets.results.base import Result
from pdlime_widgets.results.counterfactuals import (
    Counterfactual,
    CounterfactualSet,
    CounterfactualSummary,
)
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.curve_set import CurveSet
from pdlime_widgets.results.gap import Gap
from pdlime_widgets.results.grid_axis import GridAxis
from pdlime_widgets.results.observed import Observed
from pdlime_widgets.results.surface import Surface

POOLED = "(rare levels)"
FEW_ROWS = f"fewer than {FEWEST_SHARED_ROWS} rows"


@dataclass(frozen=True, eq=False)
class _PooledAxis(GridAxis):
    """An axis whose last point stands for all the levels whose encoded values are ``members``."""

    members: tuple[float, ...] = ()

    def locate(self, place: float) -> float:
        return float(len(self.places) - 1) if place in self.members else super().locate(place)


@dataclass(frozen=True, eq=False)
class Pooling:
    """Which points of an axis keep their names, and which are averaged into one last point.

    ``named`` and ``pooled`` are positions among the points. If the rare levels have too few rows
    even together, they are in neither, and so are left out.
    """

    original: GridAxis
    named: np.ndarray
    pooled: np.ndarray

    @classmethod
    def of(cls, axis: GridAxis, allowed: Collection[Any]) -> "Pooling":
        """Return the pooling of an axis. The ``allowed`` levels are named however rare they are."""
        rows = _rows_at(axis)
        is_allowed = np.array([value in allowed for value in axis.values], dtype=bool)
        is_named = (rows >= FEWEST_SHARED_ROWS) | is_allowed
        rare = np.flatnonzero(~is_named)
        can_pool = rows[rare].sum() >= FEWEST_SHARED_ROWS and axis.counts[rare].any()
        return cls(axis, np.flatnonzero(is_named), rare if can_pool else rare[:0])

    @property
    def hides_levels(self) -> bool:
        return len(self.named) < len(self.original.values)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Return the weighted mean over the last dimension, which runs along the pooled points."""
        return np.average(values, axis=-1, weights=self.original.counts[self.pooled])

    def of_grid(self, values: np.ndarray) -> np.ndarray:
        """Return values along the new `axis`, given values whose last dimension is the old grid."""
        if not self.hides_levels:
            return values
        values = values[..., self.original.order]
        if not len(self.pooled):
            return values[..., self.named]
        pool = self.mean(values[..., self.pooled])
        return np.concatenate([values[..., self.named], np.expand_dims(pool, -1)], axis=-1)

    @property
    def axis(self) -> GridAxis:
        """The named points, followed by one for the pooled levels if there are any."""
        old, pooled = self.original, self.pooled
        if not self.hides_levels:
            return old

        def points(values: np.ndarray, pool: Any) -> np.ndarray:
            return np.append(values[self.named], np.array([pool] * bool(len(pooled)), values.dtype))

        rows = _rows_at(old)
        changes: dict[str, Any] = {
            "order": np.arange(len(self.named) + bool(len(pooled))),
            "values": points(old.values.astype(object), POOLED),
            "places": points(old.places, old.places.max() + 0.5),
            "counts": points(old.counts, old.counts[pooled].sum()),
            "thin": points(old.thin, False),
            "rows": points(rows, rows[pooled].sum()),
        }
        unchanged = {f.name: getattr(old, f.name) for f in fields(GridAxis)}
        return _PooledAxis(**unchanged | changes, members=tuple(old.places[pooled]))

    @property
    def notices(self) -> list[Notice]:
        if not self.hides_levels:
            return []
        message = (
            f"This page does not name the levels of {self.original.name} that {FEW_ROWS} share."
        )
        if len(self.pooled):
            message += f" “{POOLED}” is the average of {len(self.pooled):,} of them."
        return [Notice("sparse", message)]


def _rows_at(axis: GridAxis) -> np.ndarray:
    """Return how many rows have each level. A number is never rare."""
    if axis.kind != "category":
        return np.full(len(axis.values), np.inf)
    return axis.counts if axis.rows is None else axis.rows


def why_withheld(result: Result) -> str:
    """Return why a report can show none of a result, or "" if it can show it once redacted."""
    if isinstance(result, Gap) and min(result.rows) < FEWEST_SHARED_ROWS:
        return f"A gap between cohorts is left out, as one of them has {FEW_ROWS}."
    for axis in filter(_is_identifier, _axes_of(result)):
        return f"{axis.name} has no curve on this page, as {FEW_ROWS} share each level."
    return ""


def _is_identifier(axis: GridAxis) -> bool:
    """Return whether every level is rare, as with names and email addresses."""
    known = np.array([value is not None for value in axis.values], dtype=bool)
    rows = _rows_at(axis)
    return bool(len(rows)) and (rows[known] if known.any() else rows).max() < FEWEST_SHARED_ROWS


def _axes_of(result: Result) -> list[GridAxis]:
    match result:
        case Curve():
            return [result.axis]
        case Surface():
            return list(result.axes)
        case CurveSet():
            return [next(iter(result.curves.values())).axis]
        case Observed():
            return [result.curve.axis]
    return []


def reworded(text: str, redactions: Iterable[tuple[str, str]]) -> str:
    """Return the text with each phrase replaced by its redacted form."""
    for phrase, replacement in redactions:
        text = text.replace(phrase, replacement)
    return text


@dataclass(frozen=True)
class Redactor:
    """Call it on a result to redact that.

    ``allowed_levels`` returns a feature's levels that may be named however rare they are: those of
    the instances that the report includes.
    """

    allowed_levels: Callable[[Any], Collection[Any]] = field(default=lambda feature: ())

    def pooling(self, curve: Curve) -> Pooling:
        return Pooling.of(curve.axis, self.allowed_levels(curve.feature))

    def __call__(self, result: Any) -> Any:
        """Return the result as a report may show it. See `why_withheld` first."""
        match result:
            case Curve():
                return self._curve(result)
            case Surface():
                return self._surface(result)
            case CurveSet():
                return self._curve_set(result)
            case Observed():
                return self._observed(result)
            case CounterfactualSet():
                attempt = result.attempt and _counterfactual(result.attempt)
                answers = tuple(map(_counterfactual, result.answers))
                return replace(result, answers=answers, attempt=attempt)
            case CounterfactualSummary():
                return replace(result, results=tuple(map(self, result.results)))
        return result

    def _curve(self, curve: Curve) -> Curve:
        pooling, quantity = self.pooling(curve), curve.quantity
        if not pooling.hides_levels:
            return curve
        # After `relative_to`, the quantity names the base level, which may be a rare one.
        for level in np.delete(curve.axis.values, pooling.named):
            if quantity.endswith(base := f"{curve.axis.name} = {format_value(level, 4)}"):
                quantity = f"{quantity.removesuffix(base)}{curve.axis.name} = {RARE_LEVEL}"
        axis = pooling.axis
        return replace(
            curve,
            axis=axis,
            grid=axis.values,
            average=pooling.of_grid(curve.average),
            stderr=pooling.of_grid(curve.stderr),
            ice=None if curve.ice is None else pooling.of_grid(curve.ice),
            members=None if curve.members is None else pooling.of_grid(curve.members),
            quantity=quantity,
            notices=_pooled_notices(curve.notices, pooling),
        )

    def _surface(self, surface: Surface) -> Surface:
        pairs = zip(surface.axes, surface.features, strict=True)
        a, b = (Pooling.of(axis, self.allowed_levels(feature)) for axis, feature in pairs)
        if not (a.hides_levels or b.hides_levels):
            return surface
        empty = surface.empty
        for pooling in (a, b):  # Each turn pools the first dimension, and then transposes.
            pool = [empty[pooling.pooled].all(axis=0)] * bool(len(pooling.pooled))
            empty = np.vstack([empty[pooling.named], *pool]).T
        others = (notice for notice in surface.notices if notice.code != "sparse")
        return replace(
            surface,
            axes=(a.axis, b.axis),
            grids=(a.axis.values, b.axis.values),
            average=b.of_grid(a.of_grid(surface.average.T).T),
            empty=empty,
            notices=(*a.notices, *b.notices, *curve_notices.empty_surface(empty), *others),
        )

    def _curve_set(self, split: CurveSet) -> CurveSet:
        pooling = self.pooling(next(iter(split.curves.values())))
        notices = _pooled_notices(split.notices, pooling)
        if split.overall is None:  # Models or classes, each of which averages all the rows.
            curves = {label: self._curve(curve) for label, curve in split.curves.items()}
            return replace(split, curves=curves, notices=notices)
        kept = [label for label, rows in split.positions.items() if len(rows) >= FEWEST_SHARED_ROWS]
        curves = {label: self._curve(split.curves[label]) for label in kept}
        titles = {label: reworded(split.titles[label], split.redactions) for label in kept}
        small = tuple(label for label in split.small if label in curves)
        overall, positions = self._curve(split.overall), {k: split.positions[k] for k in kept}
        if len(kept) < 2:  # A lone group would be taken for all the rows.
            curves, titles, small = {"all rows": overall}, {"all rows": "all rows"}, ()
            positions = {"all rows": np.concatenate(list(split.positions.values()))}
        small_notices = small_notice([titles[label] for label in small], "curve")
        return replace(
            split,
            curves=curves,
            titles=titles,
            positions=positions,
            small=small,
            overall=overall,
            notices=_regrouped_notices(
                notices, small_notices, len(split.curves) - len(kept), "group"
            ),
        )

    def _observed(self, observed: Observed) -> Observed:
        kept = observed.rows >= FEWEST_SHARED_ROWS
        arrays = {name: v for name, v in vars(observed).items() if isinstance(v, np.ndarray)}
        bins: dict[str, Any] = {name: values[kept] for name, values in arrays.items()}
        labels = tuple(observed.labels[k] for k in np.flatnonzero(kept))
        small_notices = small_notice(
            [labels[k] for k in np.flatnonzero(bins["small"])], "observed value"
        )
        notices = _pooled_notices(observed.notices, self.pooling(observed.curve))
        return replace(
            observed,
            **bins,
            labels=labels,
            curve=self._curve(observed.curve),
            notices=_regrouped_notices(notices, small_notices, len(kept) - len(labels), "bin"),
        )


def _pooled_notices(notices: tuple[Notice, ...], pooling: Pooling) -> tuple[Notice, ...]:
    """Return the notices with the one that lists thin levels made anew from the pooled axis."""
    if not pooling.hides_levels:
        return notices
    others = (notice for notice in notices if notice.code != "sparse")
    return (*pooling.notices, *curve_notices.sparse(pooling.axis), *others)


def _regrouped_notices(
    notices: tuple[Notice, ...], small_notices: list[Notice], left_out: int, noun: str
) -> tuple[Notice, ...]:
    """Return the notices with ``small_notices`` in place of the one that lists small groups."""
    message = f"This page leaves out {count_of(left_out, noun)} of {FEW_ROWS}."
    others = (notice for notice in notices if notice.code != "small_group")
    return (*[Notice("small_group", message)] * bool(left_out), *small_notices, *others)


def _counterfactual(answer: Counterfactual) -> Counterfactual:
    """Return the answer without naming any rare level that it moves the row to."""
    moves = (move._replace(new=RARE_LEVEL) if move.rare else move for move in answer.moves)
    return answer._replace(moves=tuple(moves))
