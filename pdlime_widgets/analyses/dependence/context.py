"""The settings that every dependence analysis shares: the model, the rows and the target."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pdlime_widgets.analyses.dependence.grids import Distribution
from pdlime_widgets.analyses.dependence.ice import ICERunner, Intervention, Predictor
from pdlime_widgets.analyses.realism.conditional_shift import follow
from pdlime_widgets.analyses.realism.fitted_relations import calendar_columns
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.formatting import probability_scale
from pdlime_widgets.core.notices import Notice, with_advice
from pdlime_widgets.core.options import check_optional_count
from pdlime_widgets.core.progress import Progress
from pdlime_widgets.core.workers import Workers
from pdlime_widgets.data.derivations import DerivedColumns
from pdlime_widgets.data.table import Feature, Table, sample_rows
from pdlime_widgets.models.model_data import ModelData

# These sizes make a step take tens of milliseconds. In shorter steps, the fixed cost of calling a
# Pipeline would dominate.
_STEP_ROWS = 4_000
_STEP_TREE_CELLS = 20_000


@dataclass(frozen=True, eq=False)
class PDContext:
    """A model with its data, the ascending ``rows`` of X to average, and the output to explain.

    ``sampling`` holds a notice if the rows are a sample. ``stepwise`` cuts the work into short
    tasks, which keeps a widget responsive. Use `dataclasses.replace` to vary a context.
    """

    data: ModelData
    rows: np.ndarray
    sampling: tuple[Notice, ...]
    target: Any
    n_jobs: int | None
    progress: Progress
    stepwise: bool = False

    @classmethod
    def of(cls, data: ModelData, max_rows: int | None, progress: Progress) -> "PDContext":
        """Return the context for all rows of X, or for a sample if there are over ``max_rows``."""
        n_rows, max_rows = data.table.n_rows, check_optional_count("max_rows", max_rows)
        candidates: int | np.ndarray = n_rows
        if data.table.weights is not None and max_rows is not None and max_rows < n_rows:
            candidates = np.flatnonzero(data.table.weights)
        rows = sample_rows(candidates, max_rows, data.seed)
        sampling: tuple[Notice, ...] = ()
        if len(rows) < n_rows:
            finding = f"This averages a random {len(rows):,} of {n_rows:,} rows"
            sampling = (with_advice("sampled_rows", finding, "raise max_rows to use more"),)
        return cls(data, rows, sampling, data.model.target, data.n_jobs, progress)

    @property
    def table(self) -> Table:
        return self.data.table

    @property
    def output(self) -> int:
        """The position of the target among the model's outputs."""
        return self.data.model.outputs.position(self.target)

    @property
    def weights(self) -> np.ndarray | None:
        """The weight of each row of X, scaled so that sums of weights count rows."""
        return self.table.weights

    @property
    def row_weights(self) -> np.ndarray:
        """The weight of each of `rows`, which is 1 if the user gave no weights."""
        return np.ones(len(self.rows)) if self.weights is None else self.weights[self.rows]

    def unit(self) -> float:
        """Return the weight that counts as one observation in a standard error.

        Over all of X, a row of weight 3 stands for three rows. In a sample it is a single draw, so
        the count is Kish's effective sample size.
        """
        if not self.sampling:
            return 1.0
        weights = self.row_weights
        return float(weights @ weights / weights.sum())

    def with_derived(self, derived: DerivedColumns) -> "PDContext":
        """Return a context in which these derived columns are recomputed from their sources."""
        return replace(self, data=self.data.with_derived(derived))

    def in_steps(self) -> "PDContext":
        """Return a context for a widget's background work: short tasks, no workers, no bar."""
        return replace(self, n_jobs=1, progress=False, stepwise=True)

    def distribution(self, feature: Feature) -> Distribution:
        return Distribution(self.table.column_of(feature), self.weights)

    def movers(self, feature: Feature, move_with: Any) -> list[Feature]:
        """Return the features that move with this one, given the user's ``move_with``.

        "auto" takes the strongly related features, the columns that a moving date decides (such as
        its weekday), and the columns that a rule ties to any of those.
        """
        if move_with is None:
            return []
        derived = self.table.derived
        if isinstance(move_with, str) and move_with == "auto":
            related = self.data.partners(feature)
            moved = [each.position for each in (feature, *related)]
            tied = calendar_columns(self.table, moved, self.data.seed)
            tied += self.data.rules.bound_to([*moved, *tied])
            return related + [self.table.feature_at(j) for j in tied if j not in derived]
        movers = list(map(self.table.feature_at, self.table.positions(move_with)))
        if feature in movers and self.table.one_hot(feature.position) is None:
            raise InputError(f"{feature.name} cannot move with itself. List other features.")
        # The feature's own one-hot columns and derived columns change with it in any case.
        automatic = [feature.position, *derived.followers(feature.columns)]
        return [mover for mover in movers if mover.position not in automatic]

    def intervention(
        self, values: Mapping[Feature, np.ndarray], movers: Sequence[Feature] = ()
    ) -> Intervention:
        """Return the intervention that fixes these features. The movers follow the first one."""
        columns = {feature.position: points for feature, points in values.items()}
        if not movers:
            return Intervention.of(self.table, columns)
        table, leader = self.table, next(iter(values))
        grid = table.column_of(leader).encode(values[leader])
        moved = [mover.position for mover in movers]
        rules = self.data.rules.touching(moved)
        followers = follow(table, leader.position, grid, moved, self.data.seed, rules)
        return Intervention.of(table, columns, followers)

    def predictor(self) -> Predictor:
        data = self.data
        size = min(data.batch_rows, _STEP_ROWS) if self.stepwise else data.batch_rows
        return Predictor(data.model, data.fast_path.ensemble(), self.table, self.output, size)

    @contextmanager
    def runner(
        self, *, sample: Table | None = None, every_output: bool = False
    ) -> Iterator[ICERunner]:
        """Open a runner over `rows`, or else over all the rows of a ``sample``, unweighted.

        However often the runner is used, the model and the data go to the workers only once.
        """
        predictor, rows, weights = self.predictor(), self.rows, self.row_weights
        if every_output:
            predictor = replace(predictor, output=None)
        if sample is not None:
            # A sample's tasks are short already, and cutting them would change the rounding.
            predictor = replace(predictor, table=sample, batch_rows=self.data.batch_rows)
            rows, weights = np.arange(sample.n_rows), np.ones(sample.n_rows)
        max_points = max(1, _STEP_TREE_CELLS // len(rows)) if self.stepwise else None
        with Workers(predictor, self.n_jobs) as workers:
            yield ICERunner(predictor, rows, weights, workers, self.progress, max_points)

    def result_fields(
        self, predictor: Predictor, average: np.ndarray, notices: Sequence[Notice]
    ) -> dict[str, Any]:
        """Return the fields that a `Curve` and a `Surface` have in common."""
        outputs = predictor.model.outputs
        assert predictor.output is not None
        largest = float(np.abs(average).max())
        span = max(float(np.ptp(average)), largest / 10)
        return {
            "target": outputs.target(predictor.output),
            "method": predictor.method,
            "notices": (*dict.fromkeys(notices), *self.data.notices, *self.sampling),
            "quantity": outputs.quantity(predictor.output),
            "scale": probability_scale(largest) if outputs.bounded else span,
        }

    def derived_names(self, feature: Feature, intervention: Intervention) -> tuple[str, ...]:
        """Return the names of the derived columns that an intervention on a feature changes."""
        changed = {*intervention.values, *intervention.derived} - {feature.position}
        return tuple(self.table.names[j] for j in sorted(changed))
