"""The changes that take one instance, or each of a set, to a goal."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pdlime_widgets.charts import html
from pdlime_widgets.charts.counterfactuals import counterfactuals_chart, flips_chart
from pdlime_widgets.charts.description import Chart
from pdlime_widgets.core.formatting import count_of, format_prediction, format_value, join_words
from pdlime_widgets.results.base import Result

CAVEAT = "This describes the model. It is no advice that the change would work in the world."
_DRAWN_FEATURES = 20


class Change(NamedTuple):
    """One feature's new value. ``amount`` is new minus old, or None where that has no meaning."""

    feature: Any
    name: str
    old: Any
    new: Any
    amount: Any
    follows: bool
    """Whether it moved along with a changed feature, and so does not count as a change."""
    rare: bool = False
    """Whether the new value is a level that so few rows share that a report must not name it."""
    derived: bool = False
    """Whether it follows because it is computed from a changed feature."""

    @property
    def label(self) -> str:
        return f"{self.name} {format_value(self.old)} → {format_value(self.new)}"


class Counterfactual(NamedTuple):
    """One changed row, with the model's own output and decision (None without classes) for it."""

    moves: tuple[Change, ...]
    prediction: float
    decision: Any
    distance: float
    unusual: bool

    @property
    def changes(self) -> dict[Any, Any]:
        return {move.feature: move.new for move in self.moves}

    @property
    def chosen(self) -> list[Change]:
        return [move for move in self.moves if not move.follows]

    @property
    def label(self) -> str:
        if not self.moves:
            return "no change"
        derived = [move.name for move in self.moves if move.derived]
        # A derived column's values say nothing that its source's do not.
        followers = ", ".join(
            [move.label for move in self.moves if move.follows and not move.derived]
            + ([f"{join_words(derived)} recomputed"] if derived else [])
        )
        chosen = join_words(move.label for move in self.chosen)
        return f"{chosen} (with {followers})" if followers else chosen


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CounterfactualSet(Result):
    """A few ways to take one instance to a goal: the fewest changes first, then the nearest.

    Attributes
    ----------
    changes : list of dict
        Feature → new value, with the partners and derived columns that moved along. The list is
        empty if no way was found, and holds one empty dict if the instance already meets the goal.
    features : list of tuple
        For each, the features that count as changes: all but those that moved along.
    predictions, distances : ndarray of shape (len(changes),)
        The model's output for ``target`` after each; and Σ |change| / MAD, with 1 for a category.
    unusual : ndarray of bool, shape (len(changes),)
        Which changed rows are unlike any real row.
    nearest : dict or None
        If no way was found, the attempt that came closest; empty if none came closer at all.
    prediction : float
        The model's output for the instance as it is.
    target : class label, output position, or None for a single output

    Examples
    --------
    >>> import pandas as pd, pdlime_widgets as pw
    >>> X = pd.DataFrame({"area": [40, 60, 80, 60], "age": [30, 10, 20, 20]})
    >>> found = pw.Counterfactuals(lambda X: 3 * X.area - X.age, X).find(0, goal=(120, None))
    >>> found.changes, found.predictions
    ([{'area': 50}], array([120.]))
    """

    answers: tuple[Counterfactual, ...]
    attempt: Counterfactual | None
    prediction: float
    target: Any
    goal: str
    """In words that follow "the model", such as ``predicts “no”``."""
    bounds: tuple[float, float] | None
    """The goal, if it is a range."""
    max_changes: int
    quantity: str
    scale: float

    @property
    def changes(self) -> list[dict[Any, Any]]:
        return [one.changes for one in self.answers]

    @property
    def features(self) -> list[tuple[Any, ...]]:
        return [tuple(move.feature for move in one.chosen) for one in self.answers]

    @property
    def predictions(self) -> np.ndarray:
        return np.array([one.prediction for one in self.answers], dtype=float)

    @property
    def distances(self) -> np.ndarray:
        return np.array([one.distance for one in self.answers], dtype=float)

    @property
    def unusual(self) -> np.ndarray:
        return np.array([one.unusual for one in self.answers], dtype=bool)

    @property
    def nearest(self) -> dict[Any, Any] | None:
        return None if self.attempt is None else self.attempt.changes

    @property
    def shown(self) -> tuple[Counterfactual, ...]:
        """The answers, or else the nearest attempt."""
        return (self.attempt,) if self.attempt and self.attempt.moves else self.answers

    def to_frame(self) -> pd.DataFrame:
        """Return the answers as a table.

        Returns
        -------
        DataFrame
            A row for each changed feature of each answer: ``answer`` (from 0), ``feature``,
            ``old``, ``new``, ``follows`` (true for a partner), and the answer's ``prediction``,
            ``decision``, ``distance`` and ``unusual``. With classes or several outputs,
            ``target`` names the one that ``prediction`` is for.

        Examples
        --------
        >>> import pandas as pd, pdlime_widgets as pw
        >>> X = pd.DataFrame({"area": [40, 60, 80, 60], "age": [30, 10, 20, 20]})
        >>> found = pw.Counterfactuals(lambda X: 3 * X.area - X.age, X).find(0, goal=(105, None))
        >>> found.to_frame()[["feature", "old", "new", "distance"]]
          feature old new  distance
        0    area  40  45       0.5
        1     age  30  15       3.0
        """
        rows = [
            (at, move.feature, move.old, move.new, move.follows, *one[1:])
            for at, one in enumerate(self.answers)
            for move in one.moves
        ]
        columns = ["answer", "feature", "old", "new", "follows", *Counterfactual._fields[1:]]
        kinds = {"answer": int, "prediction": float, "distance": float}
        frame = pd.DataFrame(rows, columns=columns, dtype=object)
        if self.target is not None:
            frame["target"] = pd.Series([self.target] * len(frame), dtype=object)
        return frame.astype({**kinds, "follows": bool, "unusual": bool})

    def _charts(self) -> list[Chart]:
        return [counterfactuals_chart(self)]

    def _picture_html(self) -> str:
        return super()._picture_html() + html.paragraph(CAVEAT)

    @property
    def summary(self) -> str:
        if self.answers and not self.answers[0].moves:
            return f"The model already {self.goal}."
        if not self.shown:
            return f"{self.failure} No change that was tried comes any closer."
        best = self.shown[0]
        before, after = (format_prediction(one.prediction, self.scale) for one in (self, best))
        effect = f"its {self.quantity} goes from {before} to {after}"
        if self.answers:
            return f"With {best.label}, the model {self.goal}: {effect}."
        return f"{self.failure} The nearest attempt is {best.label}: {effect}."

    @property
    def failure(self) -> str:
        most = f"up to {self.max_changes} features" if self.max_changes > 1 else "one feature"
        return f"No change of {most} was found after which the model {self.goal}."


class Tally(NamedTuple):
    """What one feature does across a set of instances."""

    feature: Any
    rows: int
    alone: int
    best: int
    change: Any
    distance: float
    label: str


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CounterfactualSummary(Result):
    """The counterfactuals of a set of instances. It is also a sequence of each one's own result.

    Attributes
    ----------
    changes : list of dict
        Each instance's best answer; empty if it needs none, or none was found.
    predictions, distances : ndarray of shape (instances,)
        Of those answers; NaN where none was found.
    found : ndarray of bool, shape (instances,)
    index : pandas.Index
        The instances' labels.
    results : tuple of CounterfactualSet

    Examples
    --------
    >>> import pandas as pd, pdlime_widgets as pw
    >>> X = pd.DataFrame({"area": [40, 60, 80, 60], "age": [30, 10, 20, 20]})
    >>> engine = pw.Counterfactuals(lambda X: 3 * X.area - X.age, X)
    >>> engine.find_many([0, 1], goal=(180, None)).changes
    [{'area': 70}, {'area': 64}]
    """

    results: tuple[CounterfactualSet, ...]
    index: pd.Index

    def __len__(self) -> int:
        return len(self.results)

    def __iter__(self) -> Iterator[CounterfactualSet]:
        return iter(self.results)

    def __getitem__(self, position: int) -> CounterfactualSet:
        return self.results[position]

    @property
    def found(self) -> np.ndarray:
        return np.array([bool(one.answers) for one in self])

    @property
    def changes(self) -> list[dict[Any, Any]]:
        return [one.answers[0].changes if one.answers else {} for one in self]

    @property
    def predictions(self) -> np.ndarray:
        return np.array([one.answers[0].prediction if one.answers else np.nan for one in self])

    @property
    def distances(self) -> np.ndarray:
        return np.array([one.answers[0].distance if one.answers else np.nan for one in self])

    @property
    def tallies(self) -> list[Tally]:
        """A row counts once for a feature, with its best answer that changes it."""
        uses: dict[Any, dict[int, tuple[int, Counterfactual, Change]]] = defaultdict(dict)
        for row, result in enumerate(self):
            for rank, one in enumerate(result.answers):
                for move in one.chosen:
                    uses[move.feature].setdefault(row, (rank, one, move))
        found = [_tally(*zip(*rows.values(), strict=True)) for rows in uses.values()]
        return sorted(found, key=lambda one: (-one.rows, -one.best))

    def to_frame(self) -> pd.DataFrame:
        """Return which features take the most instances to the goal, and by how much.

        Returns
        -------
        DataFrame
            A row for each feature, the most useful first: ``feature``; the ``rows`` with an
            answer that changes it, and their ``share``; for how many it does so ``alone``, and
            is in the ``best`` answer; the median ``change`` (of a category, the commonest new
            level); and those answers' median ``distance``.

        Examples
        --------
        >>> import pandas as pd, pdlime_widgets as pw
        >>> X = pd.DataFrame({"area": [40, 60, 80, 60], "age": [30, 10, 20, 20]})
        >>> engine = pw.Counterfactuals(lambda X: 3 * X.area - X.age, X)
        >>> engine.find_many([0, 1], goal=(180, None)).to_frame()
          feature  rows  share  alone  best change  distance
        0    area     2    1.0      2     2   17.0       1.7
        """
        frame = pd.DataFrame(self.tallies, columns=list(Tally._fields), dtype=object)
        frame = frame.astype({"rows": int, "alone": int, "best": int, "distance": float})
        frame.insert(2, "share", frame["rows"] / len(self))
        return frame.drop(columns="label")

    def _charts(self) -> list[Chart]:
        return [flips_chart(self, _DRAWN_FEATURES)]

    def _picture_html(self) -> str:
        return super()._picture_html() + html.paragraph(CAVEAT)

    @property
    def summary(self) -> str:
        met = int((self.distances == 0).sum())
        said = f"A change was found for {self.found.sum() - met:,} of {count_of(len(self), 'row')}"
        said += f", and {met:,} already met the goal" * bool(met)
        if not (tallies := self.tallies):
            return f"{said}."
        return f"{said}; the commonest is {tallies[0].label}, for {tallies[0].rows:,}."


def _tally(
    ranks: tuple[int, ...], answers: tuple[Counterfactual, ...], moves: tuple[Change, ...]
) -> Tally:
    if amounts := [move.amount for move in moves if move.amount is not None]:
        change = pd.Series(amounts).median()
        how = f"{'down' if change < 0 * change else 'up'} by {format_value(abs(change), 3)}"
    else:
        change = Counter(move.new for move in moves).most_common(1)[0][0]
        how = f"to {format_value(change)}"
    return Tally(
        feature=moves[0].feature,
        rows=len(moves),
        alone=sum(len(one.chosen) == 1 for one in answers),
        best=ranks.count(0),
        change=change,
        distance=float(np.median([one.distance for one in answers])),
        label=f"{moves[0].name} {how}",
    )
