"""The work behind `Counterfactuals`, which the Explorer shares: search, then ask the model."""

import copy
from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from pdlime_widgets.analyses.counterfactuals.domain import Constraints, Domain, read_limits
from pdlime_widgets.analyses.counterfactuals.goal import check_goal, goal_for, has_labels
from pdlime_widgets.analyses.counterfactuals.partners import Partners
from pdlime_widgets.analyses.counterfactuals.problem import RowProblem
from pdlime_widgets.analyses.counterfactuals.search import Answer, Search, stacked
from pdlime_widgets.analyses.counterfactuals.variants import Moves, Variants
from pdlime_widgets.analyses.dependence.realism import Realism
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.formatting import format_value, probability_scale
from pdlime_widgets.core.limits import ANSWERS, CHANGEABLE, CHANGES, slices
from pdlime_widgets.core.notices import Notice, with_advice
from pdlime_widgets.core.options import check_count
from pdlime_widgets.core.parallel import Workers
from pdlime_widgets.core.progress import Progress, Steps, finish
from pdlime_widgets.data.privacy import is_rare
from pdlime_widgets.data.rows import LabelledRows
from pdlime_widgets.data.table import Table, sample_rows
from pdlime_widgets.fastpath.variants import reach
from pdlime_widgets.models.fast_path import FastPath
from pdlime_widgets.models.model_data import ModelData
from pdlime_widgets.results.counterfactuals import (
    Change,
    Counterfactual,
    CounterfactualSet,
    CounterfactualSummary,
)

_COMPARED_ROWS = 500
_UNCHANGED = Answer((), np.zeros(0), 0.0)


class Finder:
    def __init__(
        self, data: ModelData, fast_path: FastPath, *, move_with: Any, target: Any
    ) -> None:
        self.data, self._fast_path, self.target = data, fast_path, target
        self._partners, self._realism = Partners(data, move_with), Realism(data)
        self._free: dict[int, Domain] = {}
        self._constraints = Constraints({}, {})
        self._rule: dict[int, bool] = {}

    def within(self, locked: Any, limits: Any) -> Self:
        """Return a finder with these constraints, and all that this one has learnt."""
        table, other = self.data.table, copy.copy(self)
        fixed = set(table.positions([] if locked is None else locked))
        # No change of a source leaves a column as it is that is one-to-one with it.
        sources = {table.one_to_one_source(j) for j in fixed}
        unmoving = fixed | table.derived.roots.keys() | sources - {None}
        if len(unmoving) == table.n_columns:
            raise InputError("Every feature is locked, so nothing can change. Unlock at least one.")
        CHANGEABLE.check(table.n_columns - len(unmoving))
        free = [j for j in range(table.n_columns) if j not in unmoving]
        self._free |= {j: Domain(table.column(j)) for j in free if j not in self._free}
        limited = read_limits(table, limits)
        derived = {
            j: None if j in fixed else limited[j]
            for j in table.derived.roots.keys() & {*fixed, *limited}
        }
        domains = {j: limited.get(j, self._free[j]) for j in free}
        other._constraints = Constraints(domains, derived)  # noqa: SLF001
        return other

    def keep_refit_rows_possible(self) -> None:
        """Have the check for a refit mix only the columns that the search could change freely."""
        free = {j for j in self._constraints.domains if not self.data.rules.touching([j])}
        self.data.unmixed = [j for j in range(self.data.table.n_columns) if j not in free]

    def check_sizes(self, n: int, max_changes: int) -> None:
        ANSWERS.check(check_count("n", n))
        CHANGES.check(min(check_count("max_changes", max_changes), len(self._constraints.domains)))

    def check_goal(self, goal: Any) -> None:
        outputs, ensemble = self.data.model.outputs, self._fast_path.ensemble()
        wanted = check_goal(outputs, goal)
        if isinstance(wanted, tuple) and ensemble and self.data.table.offset is None:
            k = outputs.position(self.target)
            low, high = (-np.inf, np.inf) if outputs.follows(self.target) else reach(ensemble, k)
            if wanted[0] > high or wanted[1] < low:
                raise InputError(
                    f"The goal is outside the model's range: its trees can give a "
                    f"{outputs.quantity(k)} only from {format_value(low, 4)} to "
                    f"{format_value(high, 4)}. Give a range within that."
                )

    def steps(self, row: Table, goal: Any, n: int, max_changes: int) -> Steps[CounterfactualSet]:
        """The search may take short cuts. If the model then disagrees, it is run again without."""
        data = self.data
        for ensemble, by_outputs in (
            (self._fast_path.ensemble(), self._by_outputs()),
            (None, False),
        ):
            variants = Variants(data, row, ensemble, by_outputs=by_outputs, target=self.target)
            aim = partial(goal_for, data.model.outputs, self.target, goal)
            problem = RowProblem(variants, self._constraints, self._partners, data, aim)
            search = Search(problem, n, max_changes)
            answers = [_UNCHANGED] if problem.is_met else (yield from search.steps())
            tried = answers or [search.nearest or _UNCHANGED]
            moves = problem.moves(stacked([one.changes for one in (*tried, _UNCHANGED)]))
            # One call confirms both the answers and the decision that they are to overturn.
            ask = problem.goal.bounds is not None
            predictions = variants.predict(moves, len(tried) + 1, ask=ask)
            decisions = variants.decide(moves, predictions, ask=True)
            reached = problem.goal.reached(predictions, decisions)
            agrees = decisions is None or decisions[-1] == problem.decisions[0]
            if agrees and (reached[:-1] == bool(answers)).all():
                break
        rows = [
            self._described(problem, one, moves, at, predictions[at], decisions)
            for at, one in enumerate(tried)
        ]
        # A model that answers at random can fail even the second check.
        valid = tuple(one for one, holds in zip(rows, reached, strict=False) if holds)
        outputs, k = data.model.outputs, problem.goal.output
        sizes = np.abs(predictions[:, k])
        return CounterfactualSet(
            answers=valid,
            attempt=None if valid else rows[0],
            prediction=float(predictions[-1, k]),
            target=outputs.target(k),
            goal=problem.goal.words,
            bounds=problem.goal.bounds,
            max_changes=max_changes,
            quantity=outputs.quantity(k),
            scale=probability_scale(sizes.max()) if outputs.bounded else float(sizes.max()),
            method="model" if variants.ensemble is None else variants.ensemble.method,
            notices=(*data.mismatches.notices_on_rows(row), *self._notices(valid, tried)),
        )

    def find_many(
        self,
        given: LabelledRows,
        options: tuple[Any, int, int],
        n_jobs: int | None,
        progress: Progress,
    ) -> CounterfactualSummary:
        """``options`` are the goal, n and ``max_changes``."""
        rows, index = given
        tasks = slices(rows.n_rows, max(1, min(16, rows.n_rows // 32)))
        with Workers((self, rows), n_jobs) as workers:
            work = partial(_find_each, options)
            answers = workers.run(work, tasks, label="Counterfactuals", progress=progress)
            results = tuple(one for some in answers for one in some)
        general = (
            n for one in results for n in one.notices if n.code not in ("not_found", "unusual")
        )
        of_x, of_rows = self.data.notices, self.data.mismatches.notices_on_rows(rows)
        others = {n.code: n for n in general if n.code not in ("out_of_range", "unseen_level")}
        notices = tuple(dict.fromkeys([*of_rows, *others.values(), *of_x]))
        return CounterfactualSummary(
            results=results, index=index, method=results[0].method, notices=notices
        )

    def _by_outputs(self) -> bool:
        """Whether the model decides on its largest output, as far as some real rows show."""
        data, version = self.data, self.data.refits.version
        if has_labels(data.model.outputs):
            return True  # Each label is cut at one half, unless the model then says otherwise.
        if not data.model.outputs.classifies or data.model.threshold is not None:
            return False
        if version not in self._rule:
            rows = sample_rows(data.table.n_rows, _COMPARED_ROWS, data.seed)
            predictions = data.predict(data.table, rows)
            decisions = data.decide(data.table, rows, predictions)
            self._rule[version] = bool((decisions == predictions.argmax(axis=1)).all())
        return self._rule[version]

    def _described(
        self,
        problem: RowProblem,
        answer: Answer,
        moves: Moves,
        at: int,
        prediction: np.ndarray,
        decisions: np.ndarray | None,
    ) -> Counterfactual:
        table, variants, changes = self.data.table, problem.variants, []
        places = {j: found[rows == at][-1] for j, (rows, found) in moves.items() if at in rows}
        for j in sorted(places, key=lambda j: (j not in answer.features, j in table.derived, j)):
            old, (new,) = variants.value(j), variants.values(j, np.array([places[j]]))
            measured = table.column(j).kind != "category" and np.isfinite(variants.own(j))
            measured = measured and not isinstance(new, pd.Period)
            amount, follows = new - old if measured else None, j not in answer.features
            kinds = follows, is_rare(table.column(j), new), j in table.derived
            changes.append(Change(table.keys[j], table.names[j], old, new, amount, *kinds))
        return Counterfactual(
            moves=tuple(changes),
            prediction=float(prediction[problem.goal.output]),
            decision=None if decisions is None else variants.decision_name(decisions[at]),
            distance=answer.distance,
            unusual=self._realism.unlike_row(
                answer.features, lambda j: places.get(j, variants.own(j)), moved=places
            ),
        )

    def _notices(self, valid: Sequence[Counterfactual], tried: list[Answer]) -> tuple[Notice, ...]:
        found = self.data.notices_on((j,) for one in tried for j in one.features)
        if not valid:
            finding = "No way to the goal was found, though the search does not try every one"
            advice = "raise max_changes, or loosen locked and limits"
            found.append(with_advice("not_found", finding, advice))
        if count := sum(one.unusual for one in valid):
            which = f"{count} of these changes make" if count > 1 else "One of these changes makes"
            said = f"{which} a row unlike any real one, where the model's output is a guess."
            found.append(Notice("unusual", said))
        return (*dict.fromkeys(found), *self.data.notices)


def _find_each(
    options: tuple[Any, int, int], shared: tuple[Finder, Table], part: slice
) -> list[CounterfactualSet]:
    finder, rows = shared
    return [finish(finder.steps(rows.take([at]), *options)) for at in range(part.start, part.stop)]
