"""Averages a predictor over rows, in tasks that fit the memory budget and can run anywhere."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pdlime_widgets.core.limits import BATCH_BYTES, slices
from pdlime_widgets.core.parallel import Workers
from pdlime_widgets.core.progress import Progress
from pdlime_widgets.dependence.predictor import Predictor, Setting
from pdlime_widgets.dependence.tally import Swept, Tally

_TREE_CELLS = 4_000_000


class _Task(NamedTuple):
    rows: slice
    settings: range
    ice: bool


@dataclass(frozen=True, eq=False)
class Sweep:
    """Rows of X and their weights. Open one with `sweeping`."""

    predictor: Predictor
    rows: np.ndarray
    weights: np.ndarray
    workers: Workers[Predictor]
    progress: Progress

    def over(self, chosen: np.ndarray) -> "Sweep":
        """Return the sweep over some of its rows."""
        return replace(self, rows=self.rows[chosen], weights=self.weights[chosen])

    def run(self, settings: Sequence[Setting], *, ice: bool = False) -> list[Swept]:
        """Return the tally for each setting and, if asked, the rows' own lines."""
        ensemble = self.predictor.ensemble
        used = None if ensemble is None else ensemble.columns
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
        answers = self._spread(partial(_tally, self.rows, self.weights, settings), tasks)
        for answer, task in zip(answers, tasks, strict=True):
            for i, (tally, lines) in zip(task.settings, answer, strict=True):
                tallies[i] = tallies[i].merged(tally) if i in tallies else tally
                if lines is not None and len(lines) == len(self.rows):
                    kept[i] = np.ascontiguousarray(lines)
                elif (whole := kept[i]) is not None:
                    whole[task.rows] = lines
        return [Swept(tallies[i], lines) for i, lines in enumerate(kept)]

    def surface(self, a: int, grid_a: np.ndarray, b: int, grid_b: np.ndarray) -> np.ndarray:
        if self.predictor.ensemble is None:
            pairs = {a: np.repeat(grid_a, len(grid_b)), b: np.tile(grid_b, len(grid_a))}
            return self.run([Setting(pairs)])[0].tally.mean.reshape(len(grid_a), len(grid_b))
        work = partial(_surface_sum, self.rows, self.weights, (a, grid_a, b, grid_b))
        sums = self._spread(work, self._chunks(len(grid_a) * len(grid_b)))
        return np.asarray(sum(sums)) / self.weights.sum()

    def _chunks(self, points: int) -> list[slice]:
        predictor = self.predictor
        size = predictor.batch_rows // points
        if predictor.ensemble is not None:
            fitting = int(BATCH_BYTES / predictor.table.container.row_bytes)
            size = min(_TREE_CELLS // points, fitting)
        return slices(len(self.rows), max(size, 1))

    def _tasks(self, settings: Sequence[Setting], ice: bool) -> Iterator[_Task]:
        """Split the work the same way whatever ``n_jobs`` is, so that the answer is the same."""
        # The trees give many settings in one pass; the model takes one at a time.
        most = 0
        if self.predictor.ensemble is not None:
            most = _TREE_CELLS // min(len(self.rows), 2_000)
        start = points = 0
        for i, setting in enumerate(settings):
            points += len(setting)
            if i + 1 == len(settings) or points + len(settings[i + 1]) > most:
                yield from (_Task(rows, range(start, i + 1), ice) for rows in self._chunks(points))
                start, points = i + 1, 0

    def _spread(self, work: Callable[[Predictor, Any], Any], tasks: Sequence[Any]) -> Iterator[Any]:
        return self.workers.run(work, tasks, label="Dependence", progress=self.progress)


@contextmanager
def sweeping(
    predictor: Predictor,
    rows: np.ndarray,
    weights: np.ndarray,
    n_jobs: int | None,
    progress: Progress,
) -> Iterator[Sweep]:
    """Yield a sweep whose runs, however many, send the predictor to the workers once."""
    with Workers(predictor, n_jobs) as workers:
        yield Sweep(predictor, rows, weights, workers, progress)


def _tally(
    rows: np.ndarray,
    weights: np.ndarray,
    settings: Sequence[Setting],
    predictor: Predictor,
    task: _Task,
) -> list[Swept]:
    lines = predictor.lines(rows[task.rows], [settings[i] for i in task.settings])
    return [Swept(Tally.of(ice, weights[task.rows]), ice if task.ice else None) for ice in lines]


def _surface_sum(
    rows: np.ndarray,
    weights: np.ndarray,
    axes: tuple[int, np.ndarray, int, np.ndarray],
    predictor: Predictor,
    part: slice,
) -> np.ndarray:
    assert predictor.ensemble is not None
    chunk = predictor.table.subset(rows[part])
    return predictor.ensemble.surface(chunk, weights[part], *axes, predictor.output)
