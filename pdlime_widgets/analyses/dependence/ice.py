"""Individual conditional expectation (ICE) lines, and their weighted average.

The ICE line of row i is its prediction as a feature is set to each grid value v, with the rest of
the row unchanged (Goldstein and others, 2015):

    ICEᵢ(v) = f(v, the other values of row i)

`Intervention` says which columns to overwrite, and with what. `Predictor.lines` computes the lines,
on the fast path or by calling the model. `RunningMoments` averages them. `ICERunner` splits that
work into tasks that fit in memory and can run in parallel.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pdlime_widgets.analyses.realism.conditional_shift import Follower
from pdlime_widgets.core.limits import BATCH_BYTES, keep_freed_memory, slices
from pdlime_widgets.core.progress import Progress, Steps, finish
from pdlime_widgets.core.workers import Workers
from pdlime_widgets.data.containers import Fill
from pdlime_widgets.data.table import Table
from pdlime_widgets.fastpath.ensemble import Ensemble
from pdlime_widgets.fastpath.mean_ensemble import mean_of
from pdlime_widgets.models.model import Model
from pdlime_widgets.results.base import Method

TREE_CELLS = 4_000_000
"""The most rows × points in one task on the fast path."""


@dataclass(frozen=True, eq=False)
class Intervention:
    """The values to write into the rows of X, at each of a list of points.

    Every row gets the same ``values``, which has an array of points for each column. The
    ``followers`` move by a different amount in each row, and ``derived`` lists the columns that
    must be computed row by row.
    """

    values: Mapping[int, np.ndarray]
    followers: Sequence[Follower] = ()
    derived: Sequence[int] = ()

    @classmethod
    def of(
        cls, table: Table, values: Mapping[int, np.ndarray], followers: Sequence[Follower] = ()
    ) -> "Intervention":
        """Return the intervention that sets these values, and updates the derived columns."""
        if not table.derived:
            return cls(values, followers)
        fills = table.with_sources({j: Fill(points) for j, points in values.items()})
        followers = [follower for follower in followers if follower.j not in fills]
        derived = table.derived.followers([*fills, *(follower.j for follower in followers)])
        if uniform := [j for j in derived if fills.keys() >= set(table.derived.roots[j])]:
            computed = table.derived_fills(np.zeros(len(next(iter(values.values())))), fills)
            fills |= {j: computed[j] for j in uniform}
        values = {j: points[order] for j, (points, order) in fills.items()}
        return cls(values, followers, [j for j in derived if j not in uniform])

    def __len__(self) -> int:
        return len(next(iter(self.values.values())))

    @property
    def is_uniform(self) -> bool:
        """Whether every row gets the same values at a point."""
        return not self.followers and not self.derived

    def fills(self, rows: np.ndarray, points: np.ndarray) -> dict[int, Fill]:
        """Return what to write into these rows of X, given the index of each one's point."""
        fills = {j: Fill(values, points) for j, values in self.values.items()}
        return fills | {follower.j: follower.fill(rows, points) for follower in self.followers}

    def at(self, point: int) -> "Intervention":
        """Return the intervention at just one of the points, with no followers."""
        return Intervention({j: values[point : point + 1] for j, values in self.values.items()})

    def cross(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return every pair of a row and a point's index, as two arrays."""
        # With one row's points adjacent, consecutive inputs take the same branches of a tree.
        return np.repeat(rows, len(self)), np.tile(np.arange(len(self)), len(rows))


@dataclass(frozen=True, eq=False)
class Predictor:
    """Predicts rows of X under an intervention, by the fast path if there is an ``ensemble``.

    An ``output`` of None keeps all the outputs: a line then holds every output at its first point,
    every output at its second point, and so on.
    """

    model: Model
    ensemble: Ensemble | None
    table: Table
    output: int | None
    batch_rows: int

    @property
    def n_outputs(self) -> int:
        """How many numbers a line has at each point."""
        return len(self.model.outputs) if self.output is None else 1

    @property
    def method(self) -> Method:
        return "model" if self.ensemble is None else self.ensemble.method

    @property
    def folds(self) -> list["Predictor"]:
        """A predictor for each of the fold models that this one is the mean of, if any."""
        members = self.model.members
        ensembles = [None] * len(members) if self.ensemble is None else self.ensemble.folds
        pairs = zip(members, ensembles, strict=True)
        return [replace(self, model=model, ensemble=ensemble) for model, ensemble in pairs]

    def lines(self, rows: np.ndarray, interventions: Sequence[Intervention]) -> list[np.ndarray]:
        """Return the ICE lines of these rows of X: an array (rows, points) per intervention."""
        keep_freed_memory()
        if self.ensemble is None:
            return [
                self.predict(*each.cross(rows), each).reshape(len(rows), len(each) * self.n_outputs)
                for each in interventions
            ]
        uniform = [each.values for each in interventions if each.is_uniform]
        lines = iter(self.ensemble.ice(self.table.subset(rows), uniform, self.output))
        return [
            next(lines) if each.is_uniform else self._moving_lines(self.ensemble, rows, each)
            for each in interventions
        ]

    def predict(
        self, rows: np.ndarray, points: np.ndarray, intervention: Intervention
    ) -> np.ndarray:
        """Call the model on these rows of X, each at its own point of the intervention."""
        predictions = []
        for part in slices(len(rows), self.batch_rows):
            chunk = rows[part]
            batch = self.table.batch(chunk, intervention.fills(chunk, points[part]))
            outputs = self.model.predict(batch, len(chunk), self.table.offsets(chunk))
            predictions.append(outputs if self.output is None else outputs[:, self.output])
        return np.concatenate(predictions)

    def _moving_lines(
        self, ensemble: Ensemble, rows: np.ndarray, intervention: Intervention
    ) -> np.ndarray:
        """Return lines from the fast path, where some columns get different values in each row."""
        # Derived columns are computed from whole synthetic rows, which have to fit in a batch.
        size = self.batch_rows // len(intervention) if intervention.derived else len(rows)
        lines = []
        for chunk in (rows[part] for part in slices(len(rows), max(size, 1))):
            repeated, points = intervention.cross(chunk)
            fills = intervention.fills(repeated, points)
            fills |= self.table.derived_fills(repeated, fills)
            moved = {j: fill for j, fill in fills.items() if j not in intervention.values}
            table = self.table.subset(chunk)
            lines.append(ensemble.ice_moving(table, intervention.values, moved, self.output))
        return lines[0] if len(lines) == 1 else np.vstack(lines)


class RunningMoments(NamedTuple):
    """The total weight of some lines, and at each point their mean and squared deviations."""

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
        centered = ice - mean
        return cls(total, mean, np.einsum("i,ij->j", weights, np.square(centered, out=centered)))

    def merged(self, other: "RunningMoments") -> "RunningMoments":
        """Return the moments of both sets of lines, by Chan, Golub and LeVeque's formula."""
        total, shift = self.weight + other.weight, other.mean - self.mean
        share = other.weight / total if total else 0.0
        squares = self.squares + other.squares + shift**2 * self.weight * share
        return RunningMoments(total, self.mean + shift * share, squares)

    def standard_error(self, row_weight: float) -> np.ndarray:
        """Return the standard error of the mean, given the weight that counts as one row."""
        return np.sqrt(self.squares / self.weight / max(self.weight / row_weight - 1, 1))


class AveragedLines(NamedTuple):
    """The moments of one intervention's lines, and the lines themselves if they were kept.

    ``members`` has each fold model's own average, with shape (models, points), if there are folds.
    """

    moments: RunningMoments
    ice: np.ndarray | None
    members: np.ndarray | None = None

    def repeated(self, n_points: int) -> "AveragedLines":
        """Return flat lines of this many points, from the result at a single point."""
        return self._mapped(lambda values: np.tile(values, n_points))

    def of_output(self, k: int, n_outputs: int) -> "AveragedLines":
        """Return output k's part of a result that holds every output."""
        return self._mapped(lambda values: values[..., k::n_outputs].copy())

    def merged(self, other: "AveragedLines") -> "AveragedLines":
        """Return the averages of both sets of lines, without the lines themselves."""
        moments, members = self.moments.merged(other.moments), self.members
        if members is not None and moments.weight:
            members = members + (other.members - members) * (other.moments.weight / moments.weight)
        return AveragedLines(moments, None, members)

    def _mapped(self, change: Callable[[np.ndarray], np.ndarray]) -> "AveragedLines":
        weight, mean, squares = self.moments
        ice, members = (None if each is None else change(each) for each in (self.ice, self.members))
        return AveragedLines(RunningMoments(weight, change(mean), change(squares)), ice, members)


class _Task(NamedTuple):
    rows: slice
    interventions: range
    keep_lines: bool


@dataclass(frozen=True, eq=False)
class ICERunner:
    """Averages the ICE lines of some weighted rows of X. `PDContext.runner` opens one.

    ``max_task_points`` keeps tasks on the fast path short, for work that must stay responsive.
    """

    predictor: Predictor
    rows: np.ndarray
    weights: np.ndarray
    workers: Workers[Predictor]
    progress: Progress
    max_task_points: int | None

    def subset(self, positions: np.ndarray) -> "ICERunner":
        """Return a runner for the rows at these positions among its own."""
        return replace(self, rows=self.rows[positions], weights=self.weights[positions])

    def average(self, intervention: Intervention, *, ice: bool = False) -> AveragedLines:
        """Return the result of `steps` for one intervention."""
        return finish(self.steps([intervention], ice=ice))[0]

    def steps(
        self, interventions: Sequence[Intervention], *, ice: bool = False
    ) -> Steps[list[AveragedLines]]:
        """Average the lines of each intervention, one task per step. ``ice`` keeps the lines."""
        ensemble = self.predictor.ensemble
        if ensemble is None:
            return self._run_tasks(interventions, ice)
        uniform = all(intervention.is_uniform for intervention in interventions)
        has_one_line = self.predictor.n_outputs == 1 and not ensemble.folds
        if ensemble.parallel and has_one_line and uniform and not ice:
            return self._average_parallel_lines(interventions)
        is_flat = [
            each.is_uniform and ensemble.columns.isdisjoint(each.values) for each in interventions
        ]
        if sum(is_flat) > 1:
            return self._share_flat_lines(interventions, is_flat, ice)
        return self._run_tasks(interventions, ice)

    def surface(self, a: int, grid_a: np.ndarray, b: int, grid_b: np.ndarray) -> np.ndarray:
        """Return the average prediction at every pair of values of the columns a and b."""
        table = self.predictor.table
        down, across = Intervention.of(table, {a: grid_a}), Intervention.of(table, {b: grid_b})
        are_separate = down.values.keys().isdisjoint(across.values)
        are_uniform = down.is_uniform and across.is_uniform
        if self.predictor.ensemble is not None and are_separate and are_uniform:
            work = partial(_surface_sum, self.rows, self.weights, (down.values, across.values))
            sums = self._map(work, self._row_chunks(len(grid_a) * len(grid_b)))
            return np.asarray(sum(sums)) / self.weights.sum()
        pairs = {a: np.repeat(grid_a, len(grid_b)), b: np.tile(grid_b, len(grid_a))}
        averaged = self.average(Intervention.of(table, pairs))
        return averaged.moments.mean.reshape(len(grid_a), len(grid_b))

    def _run_tasks(
        self, interventions: Sequence[Intervention], ice: bool
    ) -> Steps[list[AveragedLines]]:
        """Compute every line, and merge the tasks' moments in order."""
        averages: dict[int, AveragedLines] = {}
        n_rows, n_outputs = len(self.rows), self.predictor.n_outputs
        kept = [np.empty((n_rows, len(i) * n_outputs)) if ice else None for i in interventions]
        tasks = list(self._tasks(interventions, ice))
        results = self._map(partial(_average_task, self.rows, self.weights, interventions), tasks)
        for done, (result, task) in enumerate(zip(results, tasks, strict=True), 1):
            for i, part in zip(task.interventions, result, strict=True):
                averages[i] = averages[i].merged(part) if i in averages else part
                if (lines := part.ice) is not None and len(lines) == n_rows:
                    kept[i] = lines
                elif (all_lines := kept[i]) is not None:
                    all_lines[task.rows] = lines
            yield done / len(tasks)
        return [averages[i]._replace(ice=lines) for i, lines in enumerate(kept)]

    def _average_parallel_lines(
        self, interventions: Sequence[Intervention]
    ) -> Steps[list[AveragedLines]]:
        """Take the shortcut for an additive model, whose lines all have the same shape.

        One row's line gives the shape, and all the rows at one point give its average height.
        """
        row = self.rows[[self.weights.argmax()]]
        shapes = [lines[0] for lines in self.predictor.lines(row, interventions)]
        anchors = [int(np.abs(shape).argmin()) for shape in shapes]
        points = list(map(Intervention.at, interventions, anchors))
        heights = yield from self._run_tasks(points, ice=False)
        results = []
        for height, shape, anchor in zip(heights, shapes, anchors, strict=True):
            weight, mean, squares = height.moments
            mean, squares = mean + (shape - shape[anchor]), squares.repeat(len(shape))
            results.append(AveragedLines(RunningMoments(weight, mean, squares), None))
        return results

    def _share_flat_lines(
        self, interventions: Sequence[Intervention], is_flat: list[bool], ice: bool
    ) -> Steps[list[AveragedLines]]:
        """Take the shortcut for columns that the model never reads.

        Their lines are flat at the rows' own predictions, so a single point serves them all.
        """
        point = interventions[is_flat.index(True)].at(0)
        others = [each for each, flat in zip(interventions, is_flat, strict=True) if not flat]
        results = iter((yield from self._run_tasks([point, *others], ice)))
        at_point = next(results)
        return [
            at_point.repeated(len(each)) if flat else next(results)
            for each, flat in zip(interventions, is_flat, strict=True)
        ]

    def _tasks(self, interventions: Sequence[Intervention], ice: bool) -> Iterator[_Task]:
        """Split the work in the same way whatever ``n_jobs`` is, so that the answer is the same."""
        # The fast path handles many interventions in one pass. The model takes one at a time.
        max_points = 0
        if self.predictor.ensemble is not None:
            fitting = TREE_CELLS // min(len(self.rows), 2_000) // self.predictor.n_outputs
            max_points = self.max_task_points or fitting
        start = points = 0
        for end, intervention in enumerate(interventions, 1):
            points += len(intervention)
            if end == len(interventions) or points + len(interventions[end]) > max_points:
                for rows in self._row_chunks(points):
                    yield _Task(rows, range(start, end), ice)
                start, points = end, 0

    def _row_chunks(self, points: int) -> list[slice]:
        """Cut the rows into chunks that fit in memory at this many points."""
        predictor = self.predictor
        size = predictor.batch_rows // points
        if predictor.ensemble is not None:
            fitting = int(BATCH_BYTES / predictor.table.container.row_bytes)
            size = min(TREE_CELLS // (points * predictor.n_outputs), fitting)
        return slices(len(self.rows), max(size, 1))

    def _map(self, work: Callable[[Predictor, Any], Any], tasks: Sequence[Any]) -> Iterator[Any]:
        return self.workers.run(work, tasks, label="Dependence", progress=self.progress)


def _average_task(
    rows: np.ndarray,
    weights: np.ndarray,
    interventions: Sequence[Intervention],
    predictor: Predictor,
    task: _Task,
) -> list[AveragedLines]:
    """Compute and average the lines of one task. This runs in a worker."""
    rows, weights = rows[task.rows], weights[task.rows]
    chosen = [interventions[i] for i in task.interventions]
    if not predictor.model.members:
        lines = predictor.lines(rows, chosen)
        members: list[Any] = [None] * len(lines)
    else:
        by_fold: list[list[np.ndarray]] = []
        shares = weights / (weights.sum() or 1)

        def fold_lines(fold: Predictor) -> list[np.ndarray]:
            own = fold.lines(rows, chosen)
            by_fold.append([np.einsum("i,ij->j", shares, ice) for ice in own])
            return own

        with predictor.model.diagnosing_errors():
            lines = mean_of(map(fold_lines, predictor.folds))
        members = [np.array(averages) for averages in zip(*by_fold, strict=True)]
    return [
        AveragedLines(RunningMoments.of(ice, weights), ice if task.keep_lines else None, averages)
        for ice, averages in zip(lines, members, strict=True)
    ]


def _surface_sum(
    rows: np.ndarray,
    weights: np.ndarray,
    axes: tuple[Mapping[int, np.ndarray], Mapping[int, np.ndarray]],
    predictor: Predictor,
    part: slice,
) -> np.ndarray:
    """Return the weighted sum of some rows' surfaces, from the fast path. This runs in a worker."""
    assert predictor.ensemble is not None
    assert predictor.output is not None
    chunk = predictor.table.subset(rows[part])
    return predictor.ensemble.surface(chunk, weights[part], *axes, predictor.output)
