"""Predicts rows with some of their columns fixed, in pieces that fit the memory budget."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from pdlime_widgets.core.containers import Fill
from pdlime_widgets.core.limits import BATCH_BYTES
from pdlime_widgets.core.model import Model
from pdlime_widgets.core.parallel import run_tasks
from pdlime_widgets.core.progress import Progress
from pdlime_widgets.core.table import Table
from pdlime_widgets.dependence.following import Follower
from pdlime_widgets.results.base import Method

_TREE_CELLS = 4_000_000


@dataclass(frozen=True, eq=False)
class Setting:
    """Points at which to predict each row: the values of one or two columns, pair by pair."""

    values: Mapping[int, np.ndarray]
    followers: Sequence[Follower] = ()

    def __len__(self) -> int:
        return len(next(iter(self.values.values())))

    def fills(self, rows: np.ndarray, points: np.ndarray) -> dict[int, Fill]:
        """Return what to write for these rows of X, each at its own point."""
        fills = {j: Fill(values, points) for j, values in self.values.items()}
        return fills | {follower.j: follower.fill(rows, points) for follower in self.followers}


class Tally(NamedTuple):
    """For each point, the rows' weighted mean and their weighted squares about it."""

    weight: float
    mean: np.ndarray
    squares: np.ndarray

    @classmethod
    def of(cls, ice: np.ndarray, weights: np.ndarray) -> "Tally":
        total = float(weights.sum())
        if not total:
            return cls(0.0, np.zeros(ice.shape[1]), np.zeros(ice.shape[1]))
        # einsum adds every column in the same order, so equal columns get equal means.
        mean = np.einsum("i,ij->j", weights, ice) / total
        centred = ice - mean
        return cls(total, mean, np.einsum("i,ij,ij->j", weights, centred, centred))

    def merged(self, other: "Tally") -> "Tally":
        """Chan, Golub and LeVeque's update."""
        total, gap = self.weight + other.weight, other.mean - self.mean
        share = other.weight / total if total else 0.0
        squares = self.squares + other.squares + gap**2 * self.weight * share
        return Tally(total, self.mean + gap * share, squares)


class Swept(NamedTuple):
    tally: Tally
    ice: np.ndarray | None

    def repeated(self, times: int) -> "Swept":
        """Return the answer for one point as that for several."""
        weight, mean, squares = self.tally
        lines = None if self.ice is None else self.ice.repeat(times, axis=1)
        return Swept(Tally(weight, mean.repeat(times), squares.repeat(times)), lines)


class _Task(NamedTuple):
    rows: slice
    settings: range
    ice: bool


@dataclass(frozen=True, eq=False)
class Sweep:
    """One output of the model over some rows of X. ``ensemble`` is its trees, or None."""

    model: Model
    ensemble: Any
    table: Table
    rows: np.ndarray
    weights: np.ndarray
    output: int
    batch_rows: int
    n_jobs: int | None
    progress: Progress

    @property
    def method(self) -> Method:
        return "model" if self.ensemble is None else "trees"

    def run(self, settings: Sequence[Setting], *, ice: bool = False) -> list[Swept]:
        """Return the tally for each setting and, if asked, the rows' own lines."""
        used = None if self.ensemble is None else self.ensemble.columns
        idle = [used is not None and used.isdisjoint(setting.values) for setting in settings]
        if sum(idle) < 2:
            return self._run(settings, ice)
        # Columns that no tree tests all give the rows' own predictions, so one point serves.
        point = Setting({j: v[:1] for j, v in settings[idle.index(True)].values.items()})
        walked = [setting for setting, skip in zip(settings, idle, strict=True) if not skip]
        answers = iter(self._run([point, *walked], ice))
        flat = next(answers)
        return [
            flat.repeated(len(s)) if skip else next(answers)
            for s, skip in zip(settings, idle, strict=True)
        ]

    def _run(self, settings: Sequence[Setting], ice: bool) -> list[Swept]:
        tallies: dict[int, Tally] = {}
        kept = [np.empty((len(self.rows), len(s))) if ice else None for s in settings]
        tasks = list(self._tasks(settings, ice))
        answers = self._spread(_tally, (settings,), tasks)
        for answer, task in zip(answers, tasks, strict=True):
            for i, (tally, lines) in zip(task.settings, answer, strict=True):
                tallies[i] = tallies[i].merged(tally) if i in tallies else tally
                if lines is not None and len(lines) == len(self.rows):
                    kept[i] = np.ascontiguousarray(lines)
                elif (whole := kept[i]) is not None:
                    whole[task.rows] = lines
        return [Swept(tallies[i], lines) for i, lines in enumerate(kept)]

    def surface(self, a: int, grid_a: np.ndarray, b: int, grid_b: np.ndarray) -> np.ndarray:
        if self.ensemble is None:
            pairs = {a: np.repeat(grid_a, len(grid_b)), b: np.tile(grid_b, len(grid_a))}
            return self.run([Setting(pairs)])[0].tally.mean.reshape(len(grid_a), len(grid_b))
        chunks = self._chunks(len(grid_a) * len(grid_b))
        sums = self._spread(_surface_sum, (a, grid_a, b, grid_b), chunks)
        return np.asarray(sum(sums)) / self.weights.sum()

    def predict(self, rows: np.ndarray, points: np.ndarray, setting: Setting) -> np.ndarray:
        """Call the model on rows of X, each at its own point of the setting."""
        _keep_freed_memory()
        answers = []
        for part in (
            slice(at, at + self.batch_rows) for at in range(0, len(rows), self.batch_rows)
        ):
            batch = self.table.batch(rows[part], setting.fills(rows[part], points[part]))
            answers.append(self.model.predict(batch, len(rows[part]))[:, self.output])
        return np.concatenate(answers)

    def lines(self, rows: np.ndarray, settings: Sequence[Setting]) -> list[np.ndarray]:
        """Return the ICE of these rows of X for each setting."""
        if self.ensemble is not None:
            values = [setting.values for setting in settings]
            return self.ensemble.ice(self.table.subset(rows), values, self.output)
        # With one row's points adjacent, consecutive inputs take the same branches of a tree.
        return [
            self.predict(
                np.repeat(rows, len(setting)), np.tile(np.arange(len(setting)), len(rows)), setting
            ).reshape(len(rows), len(setting))
            for setting in settings
        ]

    def _chunks(self, points: int) -> list[slice]:
        size = self.batch_rows // points
        if self.ensemble is not None:
            size = min(_TREE_CELLS // points, int(BATCH_BYTES / self.table.container.row_bytes))
        size = max(size, 1)
        return [slice(at, at + size) for at in range(0, len(self.rows), size)]

    def _tasks(self, settings: Sequence[Setting], ice: bool) -> Iterator[_Task]:
        """Split the work the same way whatever ``n_jobs`` is, so that the answer is the same."""
        # The trees give many settings in one pass; the model takes one at a time.
        most = 0 if self.ensemble is None else _TREE_CELLS // min(len(self.rows), 2_000)
        start = points = 0
        for i, setting in enumerate(settings):
            points += len(setting)
            if i + 1 == len(settings) or points + len(settings[i + 1]) > most:
                yield from (_Task(rows, range(start, i + 1), ice) for rows in self._chunks(points))
                start, points = i + 1, 0

    def _spread(self, work: Any, details: Any, tasks: Sequence[Any]) -> Iterator[Any]:
        shared = replace(self, progress=False), *details  # A progress function may not pickle.
        return run_tasks(
            work, shared, tasks, n_jobs=self.n_jobs, label="Dependence", progress=self.progress
        )


@cache
def _keep_freed_memory() -> None:
    """Stop glibc from returning each batch's pages to the system, only to fault them in again.

    It keeps up to twice the largest block yet freed, counting blocks up to 32 MB. With a quick
    model, the faults otherwise take almost as long as the predictions.
    """
    np.empty(30 * 2**20, dtype=np.uint8)


def _tally(shared: tuple[Sweep, Sequence[Setting]], task: _Task) -> list[Swept]:
    sweep, settings = shared
    lines = sweep.lines(sweep.rows[task.rows], [settings[i] for i in task.settings])
    weights = sweep.weights[task.rows]
    return [Swept(Tally.of(ice, weights), ice if task.ice else None) for ice in lines]


def _surface_sum(shared: tuple[Any, ...], rows: slice) -> np.ndarray:
    sweep, *axes = shared
    chunk = sweep.table.subset(sweep.rows[rows])
    return sweep.ensemble.surface(chunk, sweep.weights[rows], *axes, sweep.output)
