"""ICE lines and their average: intervene on the rows, predict them, and take the mean.

`Intervention` says what to overwrite, `Predictor` gives the rows' lines through the model or its
trees, `RunningMoments` averages them, and `ICERunner` does all this a piece of the rows at a time,
in tasks that fit the memory budget and can run anywhere.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pdlime_widgets.analyses.dependence.conditional_shift import Follower
from pdlime_widgets.core.limits import BATCH_BYTES, keep_freed_memory, slices
from pdlime_widgets.core.parallel import Workers
from pdlime_widgets.core.progress import Progress, Steps, finish
from pdlime_widgets.data.containers import Fill
from pdlime_widgets.data.table import Table
from pdlime_widgets.fastpath.ensemble import Ensemble
from pdlime_widgets.models.model import Model
from pdlime_widgets.results.base import Method

TREE_CELLS = 4_000_000
"""Rows × points in one task for the trees."""


@dataclass(frozen=True, eq=False)
class Intervention:
    """Points at which to predict each row: the values of one or two columns, pair by pair.

    Attributes
    ----------
    values : dict of column → ndarray of shape (points,)
        What every row gets. It includes the derived columns that these alone decide.
    followers : list of Follower
        The related columns that move along, each row by its own amount.
    derived : list of int
        The derived columns whose values differ from row to row.
    """

    values: Mapping[int, np.ndarray]
    followers: Sequence[Follower] = ()
    derived: Sequence[int] = ()

    @classmethod
    def of(
        cls, table: Table, values: Mapping[int, np.ndarray], followers: Sequence[Follower] = ()
    ) -> "Intervention":
        """Return the intervention that sets these values, and the derived columns with them."""
        if not table.derived:
            return cls(values, followers)
        fills = table.with_sources({j: Fill(points) for j, points in values.items()})
        followers = [follower for follower in followers if follower.j not in fills]
        derived = table.derived.followers([*fills, *(follower.j for follower in followers)])
        if shared := [j for j in derived if fills.keys() >= set(table.derived.roots[j])]:
            computed = table.derived_fills(np.zeros(len(next(iter(values.values())))), fills)
            fills |= {j: computed[j] for j in shared}
        values = {j: points[order] for j, (points, order) in fills.items()}
        return cls(values, followers, [j for j in derived if j not in shared])

    @property
    def is_uniform(self) -> bool:
        """Whether every row gets the same values at a point."""
        return not self.followers and not self.derived

    def __len__(self) -> int:
        return len(next(iter(self.values.values())))

    def fills(self, rows: np.ndarray, points: np.ndarray) -> dict[int, Fill]:
        """Return what to write for these rows of X, each at its own point."""
        fills = {j: Fill(values, points) for j, values in self.values.items()}
        return fills | {follower.j: follower.fill(rows, points) for follower in self.followers}

    def at(self, point: int) -> "Intervention":
        """Return one of the points alone, with no followers."""
        return Intervention({j: values[point : point + 1] for j, values in self.values.items()})

    def moved(self, rows: np.ndarray) -> dict[int, Fill]:
        """Return the followers' values for each of these rows of X, at each point in turn."""
        every = self.each_point_of(rows)
        return {follower.j: follower.fill(*every) for follower in self.followers}

    def each_point_of(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each row once for each point, and those points."""
        return np.repeat(rows, len(self)), np.tile(np.arange(len(self)), len(rows))


@dataclass(frozen=True, eq=False)
class Predictor:
    """One output of the model on X. ``ensemble`` is the model as read, or None to call it.

    An ``output`` of None stands for all of them, at the cost of one. A line then holds every
    output at its first point, every output at its second, and so on.
    """

    model: Model
    ensemble: Ensemble | None
    table: Table
    output: int | None
    batch_rows: int

    @property
    def width(self) -> int:
        """How many numbers a row has at each point."""
        return len(self.model.outputs) if self.output is None else 1

    @property
    def method(self) -> Method:
        return "model" if self.ensemble is None else self.ensemble.method

    def predict(
        self, rows: np.ndarray, points: np.ndarray, intervention: Intervention
    ) -> np.ndarray:
        """Call the model on rows of X, each at its own point of the intervention."""
        answers = []
        for part in slices(len(rows), self.batch_rows):
            some = rows[part]
            batch = self.table.batch(some, intervention.fills(some, points[part]))
            outputs = self.model.predict(batch, len(some), self.table.offsets(some))
            answers.append(outputs if self.output is None else outputs[:, self.output])
        return np.concatenate(answers)

    def lines(self, rows: np.ndarray, interventions: Sequence[Intervention]) -> list[np.ndarray]:
        """Return the ICE of these rows of X for each intervention."""
        keep_freed_memory()
        if self.ensemble is not None:
            some = self.table.subset(rows)
            uniform = [one.values for one in interventions if one.is_uniform]
            lines = iter(self.ensemble.ice(some, uniform, self.output))
            return [
                next(lines) if one.is_uniform else self._moving_lines(self.ensemble, rows, one)
                for one in interventions
            ]
        # With one row's points adjacent, consecutive inputs take the same branches of a tree.
        return [
            self.predict(*one.each_point_of(rows), one).reshape(len(rows), len(one) * self.width)
            for one in interventions
        ]

    def _moving_lines(
        self, ensemble: Ensemble, rows: np.ndarray, intervention: Intervention
    ) -> np.ndarray:
        """Return the lines where some columns take other values in each row."""
        # Derived columns are computed from whole synthetic rows, which have to fit a batch.
        size = self.batch_rows // len(intervention) if intervention.derived else len(rows)
        lines = []
        for some in (rows[part] for part in slices(len(rows), max(size, 1))):
            repeated, points = intervention.each_point_of(some)
            fills = intervention.fills(repeated, points)
            fills |= self.table.derived_fills(repeated, fills)
            moved = {j: fill for j, fill in fills.items() if j not in intervention.values}
            table = self.table.subset(some)
            lines.append(ensemble.ice_moving(table, intervention.values, moved, self.output))
        return lines[0] if len(lines) == 1 else np.vstack(lines)


class RunningMoments(NamedTuple):
    """For each point, the rows' weighted mean and their weighted squares about it."""

    weight: float
    mean: np.ndarray
    squares: np.ndarray

    @classmethod
    def of(cls, ice: np.ndarray, weights: np.ndarray) -> "RunningMoments":
        total = float(weights.sum())
        if not total:
            return cls(0.0, np.zeros(ice.shape[1]), np.zeros(ice.shape[1]))
        # einsum adds every column in the same order, so equal columns get equal means.
        mean = np.einsum("i,ij->j", weights, ice) / total
        centred = ice - mean
        return cls(total, mean, np.einsum("i,ij->j", weights, np.square(centred, out=centred)))

    def merged(self, other: "RunningMoments") -> "RunningMoments":
        """Chan, Golub and LeVeque's update."""
        total, shift = self.weight + other.weight, other.mean - self.mean
        share = other.weight / total if total else 0.0
        squares = self.squares + other.squares + shift**2 * self.weight * share
        return RunningMoments(total, self.mean + shift * share, squares)


class Averaged(NamedTuple):
    """What one intervention gave: the average and, if asked, the lines behind it."""

    moments: RunningMoments
    ice: np.ndarray | None

    def repeated(self, times: int) -> "Averaged":
        """Return the answer for one point as that for several."""
        weight, mean, squares = self.moments
        lines = None if self.ice is None else np.tile(self.ice, times)
        return Averaged(
            RunningMoments(weight, np.tile(mean, times), np.tile(squares, times)), lines
        )

    def of_output(self, k: int, width: int) -> "Averaged":
        """Return one output's part of an answer for every output."""
        weight, mean, squares = self.moments
        lines = None if self.ice is None else self.ice[:, k::width].copy()
        return Averaged(RunningMoments(weight, mean[k::width], squares[k::width]), lines)


class _Task(NamedTuple):
    rows: slice
    interventions: range
    ice: bool


@dataclass(frozen=True, eq=False)
class ICERunner:
    """Rows of X and their weights. Open one with `running`."""

    predictor: Predictor
    rows: np.ndarray
    weights: np.ndarray
    workers: Workers[Predictor]
    progress: Progress
    tree_points: int | None = None
    """The most points of several interventions in one walk, if that has to be short."""

    def over(self, chosen: np.ndarray) -> "ICERunner":
        """Return the runner for some of its rows."""
        return replace(self, rows=self.rows[chosen], weights=self.weights[chosen])

    def run(self, interventions: Sequence[Intervention], *, ice: bool = False) -> list[Averaged]:
        """Return the moments for each intervention and, if asked, the rows' own lines."""
        return finish(self.steps(interventions, ice=ice))

    def steps(
        self, interventions: Sequence[Intervention], *, ice: bool = False
    ) -> Steps[list[Averaged]]:
        """`run`, a task at a time."""
        ensemble = self.predictor.ensemble
        uniform = all(intervention.is_uniform for intervention in interventions)
        is_parallel = ensemble is not None and ensemble.parallel and self.predictor.width == 1
        if is_parallel and uniform and not ice:
            return (yield from self._run_parallel(interventions))
        used = None if ensemble is None else ensemble.columns
        idle = [
            used is not None and used.isdisjoint(intervention.values) and intervention.is_uniform
            for intervention in interventions
        ]
        if sum(idle) < 2:
            return (yield from self._run(interventions, ice))
        # Columns that no tree tests all give the rows' own predictions, so one point serves.
        point = interventions[idle.index(True)].at(0)
        walked = [
            intervention for intervention, skip in zip(interventions, idle, strict=True) if not skip
        ]
        answers = iter((yield from self._run([point, *walked], ice)))
        flat = next(answers)
        return [
            flat.repeated(len(s)) if skip else next(answers)
            for s, skip in zip(interventions, idle, strict=True)
        ]

    def _run_parallel(self, interventions: Sequence[Intervention]) -> Steps[list[Averaged]]:
        """Where all lines have one shape, one row gives that, and one point gives their heights."""
        row = self.rows[[self.weights.argmax()]]
        shapes = [lines[0] for lines in self.predictor.lines(row, interventions)]
        nearest = [int(np.abs(shape).argmin()) for shape in shapes]
        points = list(map(Intervention.at, interventions, nearest))
        answers, found = (yield from self._run(points, False)), []
        for ((weight, mean, squares), _), shape, at in zip(answers, shapes, nearest, strict=True):
            moments = RunningMoments(weight, mean + (shape - shape[at]), squares.repeat(len(shape)))
            found.append(Averaged(moments, None))
        return found

    def _run(self, interventions: Sequence[Intervention], ice: bool) -> Steps[list[Averaged]]:
        moments: dict[int, RunningMoments] = {}
        width = self.predictor.width
        kept = [np.empty((len(self.rows), len(s) * width)) if ice else None for s in interventions]
        tasks = list(self._tasks(interventions, ice))
        answers = self._spread(partial(_average, self.rows, self.weights, interventions), tasks)
        for done, (answer, task) in enumerate(zip(answers, tasks, strict=True), 1):
            for i, (part, lines) in zip(task.interventions, answer, strict=True):
                moments[i] = moments[i].merged(part) if i in moments else part
                if lines is not None and len(lines) == len(self.rows):
                    kept[i] = lines
                elif (whole := kept[i]) is not None:
                    whole[task.rows] = lines
            yield done / len(tasks)
        return [Averaged(moments[i], lines) for i, lines in enumerate(kept)]

    def surface(self, a: int, grid_a: np.ndarray, b: int, grid_b: np.ndarray) -> np.ndarray:
        table = self.predictor.table
        down, across = Intervention.of(table, {a: grid_a}), Intervention.of(table, {b: grid_b})
        are_apart = down.values.keys().isdisjoint(across.values)
        if self.predictor.ensemble is None or not (
            are_apart and down.is_uniform and across.is_uniform
        ):
            pairs = {a: np.repeat(grid_a, len(grid_b)), b: np.tile(grid_b, len(grid_a))}
            (averaged,) = self.run([Intervention.of(table, pairs)])
            return averaged.moments.mean.reshape(len(grid_a), len(grid_b))
        work = partial(_surface_sum, self.rows, self.weights, (down.values, across.values))
        sums = self._spread(work, self._chunks(len(grid_a) * len(grid_b)))
        return np.asarray(sum(sums)) / self.weights.sum()

    def _chunks(self, points: int) -> list[slice]:
        predictor = self.predictor
        size = predictor.batch_rows // points
        if predictor.ensemble is not None:
            fitting = int(BATCH_BYTES / predictor.table.container.row_bytes)
            size = min(TREE_CELLS // (points * predictor.width), fitting)
        return slices(len(self.rows), max(size, 1))

    def _tasks(self, interventions: Sequence[Intervention], ice: bool) -> Iterator[_Task]:
        """Split the work the same way whatever ``n_jobs`` is, so that the answer is the same."""
        # The trees give many interventions in one pass; the model takes one at a time.
        most = 0
        if self.predictor.ensemble is not None:
            most = (
                self.tree_points or TREE_CELLS // min(len(self.rows), 2_000) // self.predictor.width
            )
        start = points = 0
        for i, intervention in enumerate(interventions):
            points += len(intervention)
            if i + 1 == len(interventions) or points + len(interventions[i + 1]) > most:
                yield from (_Task(rows, range(start, i + 1), ice) for rows in self._chunks(points))
                start, points = i + 1, 0

    def _spread(self, work: Callable[[Predictor, Any], Any], tasks: Sequence[Any]) -> Iterator[Any]:
        return self.workers.run(work, tasks, label="Dependence", progress=self.progress)


@contextmanager
def running(
    predictor: Predictor,
    rows: np.ndarray,
    weights: np.ndarray,
    n_jobs: int | None,
    progress: Progress,
    tree_points: int | None = None,
) -> Iterator[ICERunner]:
    """Yield a runner whose runs, however many, send the predictor to the workers once."""
    with Workers(predictor, n_jobs) as workers:
        yield ICERunner(predictor, rows, weights, workers, progress, tree_points)


def _average(
    rows: np.ndarray,
    weights: np.ndarray,
    interventions: Sequence[Intervention],
    predictor: Predictor,
    task: _Task,
) -> list[Averaged]:
    lines = predictor.lines(rows[task.rows], [interventions[i] for i in task.interventions])
    return [
        Averaged(RunningMoments.of(ice, weights[task.rows]), ice if task.ice else None)
        for ice in lines
    ]


def _surface_sum(
    rows: np.ndarray,
    weights: np.ndarray,
    axes: tuple[Mapping[int, np.ndarray], Mapping[int, np.ndarray]],
    predictor: Predictor,
    part: slice,
) -> np.ndarray:
    assert predictor.ensemble is not None
    assert predictor.output is not None
    chunk = predictor.table.subset(rows[part])
    return predictor.ensemble.surface(chunk, weights[part], *axes, predictor.output)
