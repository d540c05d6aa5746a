"""The results of the counterfactual search: changes that take an instance to a goal."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pdlime_widgets.core.formatting import count_of, format_prediction, format_value, join_words
from pdlime_widgets.results.base import Result

CAVEAT = "This describes the model. It is no advice that the change would work in the world."


class Change(NamedTuple):
    """The change of one feature in a counterfactual.

    Attributes
    ----------
    feature : column name or position
        The feature that changes.
    name : str
        The feature's name as text.
    old, new : any
        Its value before and after.
    amount : number, timedelta or None
        ``new - old``, or None if the values cannot be subtracted.
    follows : bool
        Whether it only moved along with another feature. It then does not count as a change.
    rare : bool
        Whether the new value is a level that so few rows share that a report must not name it.
    derived : bool
        Whether it follows because it is computed from a changed feature.
    """

    feature: Any
    name: str
    old: Any
    new: Any
    amount: Any
    follows: bool
    rare: bool = False
    derived: bool = False

    @property
    def label(self) -> str:
        """The change as text, such as ``age 30 → 35``."""
        return f"{self.name} {format_value(self.old)} → {format_value(self.new)}"


class Counterfactual(NamedTuple):
    """One changed version of an instance.

    Attributes
    ----------
    moves : tuple of Change
        Every feature that differs from the instance.
    prediction : float
        The model's output for the changed row.
    decision : class label or None
        The class that the model predicts for it. None for a regression.
    distance : float
        How far it is from the instance. See `CounterfactualSet.distances`.
    unusual : bool
        Whether it is unlike any real row.
    """

    moves: tuple[Change, ...]
    prediction: float
    decision: Any
    distance: float
    unusual: bool

    @property
    def changes(self) -> dict[Any, Any]:
        """The new value of each feature that differs from the instance."""
        return {move.feature: move.new for move in self.moves}

    @property
    def chosen(self) -> list[Change]:
        """The changes that the search chose, without those that only follow them."""
        return [move for move in self.moves if not move.follows]

    @property
    def label(self) -> str:
        """All the changes as text."""
        if not self.moves:
            return "no change"
        derived = [move.name for move in self.moves if move.derived]
        # A derived column is only named, because its new value follows from its source's.
        followers = ", ".join(
            [move.label for move in self.moves if move.follows and not move.derived]
            + ([f"{join_words(derived)} recomputed"] if derived else [])
        )
        chosen = join_words(move.label for move in self.chosen)
        return f"{chosen} (with {followers})" if followers else chosen


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CounterfactualSet(Result):
    """A few ways to change one instance so that the model's prediction meets a goal.

    These answers are sorted by the number of changed features, and then by distance. `changes`
    lists them as dicts, and `to_frame` as a table.

    Attributes
    ----------
    answers : tuple of Counterfactual
        The changed rows that meet the goal.
    attempt : Counterfactual or None
        If there is no answer, the changed row that came closest to the goal.
    prediction : float
        The model's output for the unchanged instance.
    target : class label, int or None
        The class, or the position of the output, that is explained. None for a single output.
    goal : str
        The goal in words that can follow "the model", such as ``predicts “no”``.
    bounds : (float, float) or None
        The lowest and highest acceptable prediction, if the goal is a range.
    max_changes : int
        The most features that an answer was allowed to change.
    quantity : str
        What the model predicts, in words, such as ``probability of “yes”``.
    scale : float
        The typical size of the predictions, which sets how many decimals are shown.

    Examples
    --------
    >>> import pandas as pd, pdlime_widgets as pw
    >>> X = pd.DataFrame({"area": [40, 60, 80, 60], "age": [30, 10, 20, 20]})
    >>> result = pw.Counterfactuals(lambda X: 3 * X.area - X.age, X).find(0, goal=(120, None))
    >>> result.changes, result.predictions
    ([{'area': 50}], array([120.]))
    """

    answers: tuple[Counterfactual, ...]
    attempt: Counterfactual | None
    prediction: float
    target: Any
    goal: str
    bounds: tuple[float, float] | None
    max_changes: int
    quantity: str
    scale: float

    @property
    def changes(self) -> list[dict[Any, Any]]:
        """For each answer, a dict from feature to new value.

        It includes the related features and derived columns that moved along. The list is empty
        if no answer was found. It holds answer empty dict if the instance already meets the goal.
        """
        return [answer.changes for answer in self.answers]

    @property
    def features(self) -> list[tuple[Any, ...]]:
        """For each answer, the changed features, without those that only moved along."""
        return [tuple(move.feature for move in answer.chosen) for answer in self.answers]

    @property
    def predictions(self) -> np.ndarray:
        """The model's output for ``target`` after each answer's changes."""
        return np.array([answer.prediction for answer in self.answers], dtype=float)

    @property
    def distances(self) -> np.ndarray:
        """How far each answer is from the instance.

        Each changed number adds the size of its change, divided by the column's median absolute
        deviation. Each changed category adds 1.
        """
        return np.array([answer.distance for answer in self.answers], dtype=float)

    @property
    def unusual(self) -> np.ndarray:
        """For each answer, whether the changed row is unlike any real row."""
        return np.array([answer.unusual for answer in self.answers], dtype=bool)

    @property
    def nearest(self) -> dict[Any, Any] | None:
        """The changes of the attempt that came closest to the goal, if no answer was found.

        It is an empty dict if no attempt came any closer, and None if there are answers.
        """
        return None if self.attempt is None else self.attempt.changes

    @property
    def shown(self) -> tuple[Counterfactual, ...]:
        """The rows to display: the answers, or else the attempt that came closest."""
        return (self.attempt,) if self.attempt and self.attempt.moves else self.answers

    def to_frame(self) -> pd.DataFrame:
        """Return the answers as a table.

        Returns
        -------
        DataFrame
            A row for each changed feature of each answer: ``answer`` (from 0), ``feature``,
            ``old``, ``new``, ``follows`` (true if it only moved along), and the answer's
            ``prediction``, ``decision``, ``distance`` and ``unusual``. With classes or several
            outputs, ``target`` names the answer that ``prediction`` is for.

        Examples
        --------
        >>> import pandas as pd, pdlime_widgets as pw
        >>> X = pd.DataFrame({"area": [40, 60, 80, 60], "age": [30, 10, 20, 20]})
        >>> result = pw.Counterfactuals(lambda X: 3 * X.area - X.age, X).find(0, goal=(105, None))
        >>> result.to_frame()[["feature", "old", "new", "distance"]]
          feature old new  distance
        0    area  40  45       0.5
        1     age  30  15       3.0
        """
        rows = [
            (number, move.feature, move.old, move.new, move.follows, *answer[1:])
            for number, answer in enumerate(self.answers)
            for move in answer.moves
        ]
        columns = ["answer", "feature", "old", "new", "follows", *Counterfactual._fields[1:]]
        dtypes = {"answer": int, "prediction": float, "distance": float}
        frame = pd.DataFrame(rows, columns=columns, dtype=object)
        if self.target is not None:
            frame["target"] = pd.Series([self.target] * len(frame), dtype=object)
        return frame.astype({**dtypes, "follows": bool, "unusual": bool})

    @property
    def summary(self) -> str:
        """A sentence that describes the best answer, or says that there is none."""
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
        """The sentence that says that no answer was found."""
        most = f"up to {self.max_changes} features" if self.max_changes > 1 else "one feature"
        return f"No change of {most} was found after which the model {self.goal}."


class Tally(NamedTuple):
    """How often, and how, one feature is changed across a set of instances.

    The fields are the columns of `CounterfactualSummary.to_frame`, and ``label`` describes the
    typical change in words.
    """

    feature: Any
    rows: int
    alone: int
    best: int
    change: Any
    distance: float
    label: str


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CounterfactualSummary(Result):
    """The counterfactuals of many instances, and the features that they change most often.

    It is also a sequence: ``summary[i]`` is the `CounterfactualSet` of the i-th instance.

    Attributes
    ----------
    results : tuple of CounterfactualSet
        The result for each instance.
    index : pandas.Index
        The instances' labels.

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
        """For each instance, whether it has an answer or already meets the goal."""
        return np.array([bool(each.answers) for each in self])

    @property
    def changes(self) -> list[dict[Any, Any]]:
        """Each instance's best answer as a dict, which is empty if it needs none or has none."""
        return [each.answers[0].changes if each.answers else {} for each in self]

    @property
    def predictions(self) -> np.ndarray:
        """The model's output after each instance's best answer. NaN if it has none."""
        return np.array([each.answers[0].prediction if each.answers else np.nan for each in self])

    @property
    def distances(self) -> np.ndarray:
        """The distance of each instance's best answer. NaN if it has none."""
        return np.array([each.answers[0].distance if each.answers else np.nan for each in self])

    @property
    def tallies(self) -> list[Tally]:
        """A `Tally` for each changed feature, starting with the one that helps the most instances.

        An instance counts once for a feature, with the best of its answers that changes it.
        """
        uses: dict[Any, dict[int, tuple[int, Counterfactual, Change]]] = defaultdict(dict)
        for row, result in enumerate(self):
            for rank, answer in enumerate(result.answers):
                for move in answer.chosen:
                    uses[move.feature].setdefault(row, (rank, answer, move))
        tallies = [_tally(*zip(*rows.values(), strict=True)) for rows in uses.values()]
        return sorted(tallies, key=lambda tally: (-tally.rows, -tally.best))

    def to_frame(self) -> pd.DataFrame:
        """Return which features take the most instances to the goal, and by how much they change.

        Returns
        -------
        DataFrame
            A row for each ``feature``, the most useful first. ``rows`` counts the instances with
            an answer that changes it, and ``share`` is their fraction of all instances. ``alone``
            counts those for which it is the only change, and ``best`` those for which it is in
            the best answer. ``change`` is the median change, or a category's commonest new level.
            ``distance`` is the median distance of those answers.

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

    @property
    def summary(self) -> str:
        """A sentence that says how many instances have an answer, and the commonest change."""
        already_met = int((self.distances == 0).sum())
        changed = self.found.sum() - already_met
        sentence = f"A change was found for {changed:,} of {count_of(len(self), 'row')}"
        if already_met:
            sentence += f", and {already_met:,} already met the goal"
        if tallies := self.tallies:
            sentence += f"; the commonest is {tallies[0].label}, for {tallies[0].rows:,}"
        return f"{sentence}."


def _tally(
    ranks: tuple[int, ...], answers: tuple[Counterfactual, ...], moves: tuple[Change, ...]
) -> Tally:
    """Summarize one feature's changes. Each argument has an entry for each instance."""
    if amounts := [move.amount for move in moves if move.amount is not None]:
        change = pd.Series(amounts).median()
        # `0 * change` is a zero of the right type, also for a duration.
        how = f"{'down' if change < 0 * change else 'up'} by {format_value(abs(change), 3)}"
    else:
        change = Counter(move.new for move in moves).most_common(1)[0][0]
        how = f"to {format_value(change)}"
    return Tally(
        feature=moves[0].feature,
        rows=len(moves),
        alone=sum(len(answer.chosen) == 1 for answer in answers),
        best=ranks.count(0),
        change=change,
        distance=float(np.median([answer.distance for answer in answers])),
        label=f"{moves[0].name} {how}",
    )
