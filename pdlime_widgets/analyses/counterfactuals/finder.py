"""Finds the counterfactuals of a row: runs the search, confirms the answers, and builds the result.

For speed, the search uses the fast path and infers decisions from the outputs. The model itself
then confirms every answer. If it disagrees, the search runs a second time without those shortcuts.
"""

import copy
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from pdlime_widgets.analyses.counterfactuals.domain import Constraints, Domain, read_limits
from pdlime_widgets.analyses.counterfactuals.followers import Followers
from pdlime_widgets.analyses.counterfactuals.goal import check_goal, goal_for, has_labels
from pdlime_widgets.analyses.counterfactuals.problem import Changes, Problem
from pdlime_widgets.analyses.counterfactuals.search import Answer, Search
from pdlime_widgets.analyses.counterfactuals.variants import Edits, Variants
from pdlime_widgets.analyses.realism.unrealistic_rows import Realism
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.formatting import format_value, probability_scale
from pdlime_widgets.core.limits import ANSWERS, CHANGEABLE, CHANGES, slices
from pdlime_widgets.core.notices import Notice, with_advice
from pdlime_widgets.core.options import check_count, plain
from pdlime_widgets.core.progress import Progress, Steps, finish
from pdlime_widgets.core.workers import Workers
from pdlime_widgets.data.instances import LabelledRows
from pdlime_widgets.data.privacy import is_rare
from pdlime_widgets.data.table import Table, sample_rows
from pdlime_widgets.fastpath.counterfactuals import output_bounds
from pdlime_widgets.models.model_data import ModelData
from pdlime_widgets.results.counterfactuals import (
    Change,
    Counterfactual,
    CounterfactualSet,
    CounterfactualSummary,
)

_COMPARED_ROWS = 500
_UNCHANGED = Answer((), np.zeros(0), 0.0)
_NOTICES_OF_ONE_ROW = ("not_found", "unusual", "out_of_range", "unseen_level")


class _CheckedSearch(NamedTuple):
    """One search's ``answers``, or else its nearest attempt, and what the model says of them.

    The arrays have a row for each answer, and a last one for the unchanged instance.
    """

    problem: Problem
    answers: list[Answer]
    edits: Edits
    predictions: np.ndarray
    decisions: np.ndarray | None
    reached: np.ndarray
    is_confirmed: bool


class Finder:
    """Finds counterfactuals for `Counterfactuals` and the Explorer. Call `within` before use."""

    def __init__(self, data: ModelData, *, move_with: Any, target: Any) -> None:
        self.data, self.target = data, target
        self._followers, self._realism = Followers(data, move_with), Realism(data)
        self._constraints = Constraints({}, {})
        self._default_domains: dict[int, Domain] = {}
        self._is_argmax_by_version: dict[int, bool] = {}

    def within(self, locked: Any, limits: Any) -> Self:
        """Return a finder with these constraints, which shares this one's caches."""
        table, defaults = self.data.table, self._default_domains
        fixed = set(table.positions([] if locked is None else locked))
        # Locking a column that is one-to-one with its source locks that source too.
        sources = {table.one_to_one_source(j) for j in fixed}
        unchangeable = fixed | table.derived.roots.keys() | sources - {None}
        if len(unchangeable) == table.n_columns:
            raise InputError("Every feature is locked, so nothing can change. Unlock at least one.")
        CHANGEABLE.check(table.n_columns - len(unchangeable))
        free = [j for j in range(table.n_columns) if j not in unchangeable]
        defaults |= {j: Domain(table.column(j)) for j in free if j not in defaults}
        limited = read_limits(table, limits)
        derived = {
            j: None if j in fixed else limited[j]
            for j in table.derived.roots.keys() & {*fixed, *limited}
        }
        domains, other = {j: limited.get(j, defaults[j]) for j in free}, copy.copy(self)
        other._constraints = Constraints(domains, derived)  # noqa: SLF001
        return other

    def keep_refit_rows_possible(self) -> None:
        """Stop the check for a refit from sending the model rows that the search never would.

        That check mixes the columns of real rows. It may now mix only those that are neither locked
        nor bound by a rule.
        """
        free = {j for j in self._constraints.domains if not self.data.rules.touching([j])}
        self.data.unmixed = [j for j in range(self.data.table.n_columns) if j not in free]

    def check_sizes(self, n: int, max_changes: int) -> None:
        """Raise if the number of answers or of changes is invalid, or too large to search."""
        ANSWERS.check(check_count("n", n))
        CHANGES.check(min(check_count("max_changes", max_changes), len(self._constraints.domains)))

    def check_goal(self, goal: Any) -> None:
        """Raise if the goal is invalid, or is a range that the model's trees can never reach."""
        outputs, ensemble = self.data.model.outputs, self.data.fast_path.ensemble()
        wanted = check_goal(outputs, goal)
        if isinstance(wanted, tuple) and ensemble and self.data.table.offset is None:
            k = outputs.position(self.target)
            low, high = (
                (-np.inf, np.inf) if outputs.follows(self.target) else output_bounds(ensemble, k)
            )
            if wanted[0] > high or wanted[1] < low:
                raise InputError(
                    f"The goal is outside the model's range: its trees can give a "
                    f"{outputs.quantity(k)} only from {format_value(low, 4)} to "
                    f"{format_value(high, 4)}. Give a range within that."
                )

    def steps(self, row: Table, goal: Any, n: int, max_changes: int) -> Steps[CounterfactualSet]:
        """Find up to n counterfactuals for a table of one row, in short steps."""
        search = yield from self._search(row, goal, n, max_changes, shortcuts=True)
        if not search.is_confirmed:
            search = yield from self._search(row, goal, n, max_changes, shortcuts=False)
        return self._result(row, search, max_changes)

    def find_many(
        self, instances: LabelledRows, goal: Any, n: int, max_changes: int, progress: Progress
    ) -> CounterfactualSummary:
        """Find counterfactuals for many rows."""
        rows, index = instances
        tasks = slices(rows.n_rows, max(1, min(16, rows.n_rows // 32)))
        with Workers((self, rows), self.data.n_jobs) as workers:
            work = partial(_find_each, (goal, n, max_changes))
            parts = workers.run(work, tasks, label="Counterfactuals", progress=progress)
            results = tuple(result for part in parts for result in part)
        by_code = {
            notice.code: notice
            for result in results
            for notice in result.notices
            if notice.code not in _NOTICES_OF_ONE_ROW
        }
        of_data, of_rows = self.data.notices, self.data.mismatches.notices_on_rows(rows)
        notices = tuple(dict.fromkeys([*of_rows, *by_code.values(), *of_data]))
        return CounterfactualSummary(
            results=results, index=index, method=results[0].method, notices=notices
        )

    def _search(
        self, row: Table, goal: Any, n: int, max_changes: int, *, shortcuts: bool
    ) -> Steps[_CheckedSearch]:
        """Search once, and ask the model itself about the answers and about the instance."""
        data = self.data
        ensemble = data.fast_path.ensemble() if shortcuts else None
        infers = shortcuts and self._can_infer_decisions()
        variants = Variants(data, row, ensemble, infer_decisions=infers, target=self.target)
        make_goal = partial(goal_for, data.model.outputs, self.target, goal)
        problem = Problem(data, variants, self._constraints, self._followers, make_goal)
        search = Search(problem, n, max_changes)
        successes = [_UNCHANGED] if problem.is_met else (yield from search.steps())
        answers = successes or [search.nearest or _UNCHANGED]

        edits = problem.edits(Changes.stack([each.changes for each in (*answers, _UNCHANGED)]))
        # One call to the model is enough: for outputs if the goal is a range, else for decisions.
        is_range = problem.goal.bounds is not None
        predictions = variants.predict(edits, len(answers) + 1, call_model=is_range)
        decisions = variants.decide(edits, predictions, call_model=True)
        reached = problem.goal.reached(predictions, decisions)
        agrees_on_instance = decisions is None or decisions[-1] == problem.decision
        is_confirmed = bool(agrees_on_instance and (reached[:-1] == bool(successes)).all())
        return _CheckedSearch(
            problem, answers, edits, predictions, decisions, reached, is_confirmed
        )

    def _can_infer_decisions(self) -> bool:
        """Return whether the model's decisions follow from its outputs, on a sample of X."""
        data, version = self.data, self.data.refits.version
        if has_labels(data.model.outputs):
            return True  # Each label is taken to be cut at one half, until the model disagrees.
        if not data.model.outputs.classifies or data.model.threshold is not None:
            return False
        if version not in self._is_argmax_by_version:
            rows = sample_rows(data.table.n_rows, _COMPARED_ROWS, data.seed)
            predictions = data.predict(data.table, rows)
            matches = data.decide(data.table, rows, predictions) == predictions.argmax(axis=1)
            self._is_argmax_by_version[version] = bool(matches.all())
        return self._is_argmax_by_version[version]

    def _result(self, row: Table, search: _CheckedSearch, max_changes: int) -> CounterfactualSet:
        goal, ensemble = search.problem.goal, search.problem.variants.ensemble
        described = [self._describe(search, i) for i in range(len(search.answers))]
        # A model that answers at random can disagree even with the second search.
        valid = tuple(each for i, each in enumerate(described) if search.reached[i])
        outputs, predictions = self.data.model.outputs, search.predictions[:, goal.output]
        largest = np.abs(predictions).max()
        of_row = self.data.mismatches.notices_on_rows(row)
        return CounterfactualSet(
            answers=valid,
            attempt=None if valid else described[0],
            prediction=float(predictions[-1]),
            target=outputs.target(goal.output),
            goal=goal.words,
            bounds=goal.bounds,
            max_changes=max_changes,
            quantity=outputs.quantity(goal.output),
            scale=probability_scale(largest) if outputs.bounded else float(largest),
            method="model" if ensemble is None else ensemble.method,
            notices=(*of_row, *self._notices(valid, search.answers)),
        )

    def _describe(self, search: _CheckedSearch, i: int) -> Counterfactual:
        """Return the i-th answer with decoded values: the changes first, then what follows."""
        table, variants, answer = self.data.table, search.problem.variants, search.answers[i]
        encoded = {j: new[rows == i][-1] for j, (rows, new) in search.edits.items() if i in rows}
        changes = []
        for j in sorted(encoded, key=lambda j: (j not in answer.features, j in table.derived, j)):
            column, old = table.column(j), variants.value(j)
            new = column.check(plain(column.decode(np.array([encoded[j]]))[0]), strict=False)
            has_amount = column.kind != "category" and np.isfinite(variants.original(j))
            change = Change(
                feature=table.keys[j],
                name=table.names[j],
                old=old,
                new=new,
                amount=new - old if has_amount and not isinstance(new, pd.Period) else None,
                follows=j not in answer.features,
                rare=is_rare(column, new),
                derived=j in table.derived,
            )
            changes.append(change)
        decisions = search.decisions
        return Counterfactual(
            moves=tuple(changes),
            prediction=float(search.predictions[i, search.problem.goal.output]),
            decision=None if decisions is None else variants.decision_label(decisions[i]),
            distance=answer.distance,
            unusual=self._realism.unlike_row(
                answer.features, lambda j: encoded.get(j, variants.original(j)), moved=encoded
            ),
        )

    def _notices(
        self, valid: Sequence[Counterfactual], answers: Sequence[Answer]
    ) -> tuple[Notice, ...]:
        notices = self.data.notices_on((j,) for answer in answers for j in answer.features)
        if not valid:
            finding = "No way to the goal was found, though the search does not try every one"
            advice = "raise max_changes, or loosen locked and limits"
            notices.append(with_advice("not_found", finding, advice))
        if count := sum(counterfactual.unusual for counterfactual in valid):
            which = f"{count} of these changes make" if count > 1 else "One of these changes makes"
            message = f"{which} a row unlike any real one, so its prediction is a guess."
            notices.append(Notice("unusual", message))
        return (*dict.fromkeys(notices), *self.data.notices)


def _find_each(
    options: tuple[Any, int, int], shared: tuple[Finder, Table], part: slice
) -> list[CounterfactualSet]:
    """Find the counterfactuals of a slice of the rows. This runs in a worker."""
    finder, rows = shared
    return [finish(finder.steps(rows.take([i]), *options)) for i in range(part.start, part.stop)]
