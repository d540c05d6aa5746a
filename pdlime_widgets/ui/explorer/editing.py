"""What else changes when one value of the row is edited, and whether the result is realistic."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from pdlime_widgets.analyses.dependence.point import place_in
from pdlime_widgets.analyses.dependence.realism import Realism
from pdlime_widgets.core.formatting import join_words
from pdlime_widgets.core.notices import Notice
from pdlime_widgets.core.options import plain
from pdlime_widgets.data.derived.columns import fill_at
from pdlime_widgets.data.features import Feature
from pdlime_widgets.data.rules.learned import breaks, held_inside, real_places, without_columns
from pdlime_widgets.models.mismatches import range_notice
from pdlime_widgets.ui.explorer.state import ExplorerState
from pdlime_widgets.ui.view import Changes

_GUESS = "so treat the model's prediction as a guess."


def after_edit(state: ExplorerState, feature: Feature, value: Any) -> Changes:
    """Return the edits once the user has set one more value. What they set before stays."""
    table, j = state.table, feature.position
    # An earlier edit of a derived column, or of the source that it decides, would now contradict.
    stale = [*table.derived.followers([j]), table.one_to_one_source(j)]
    edits = {one: old for one, old in state.edits.items() if one.position not in stale}
    edits[feature] = value
    typed = [*(one for one in state.typed if one != feature and one.position not in stale), feature]
    together = [state.pd.feature, *state.pd.movers]
    if feature in together:
        edits |= _following(state, edits, typed, [one for one in together if one not in typed])
    changed = {one.key: new for one, new in edits.items() if new != _own_value(state, one)}
    return {"edits": changed, "typed": tuple(typed)}


def _own_value(state: ExplorerState, feature: Feature) -> Any:
    return state.table.column_of(feature).value(state.original.instance)


def _following(
    state: ExplorerState,
    edits: dict[Feature, Any],
    typed: Sequence[Feature],
    followers: Sequence[Feature],
) -> dict[Feature, Any]:
    """Move the followers as the curve does, after the last of their group that the user changed."""
    table, context, row = state.table, state.pd.context, state.original.instance
    followers = [one for one in followers if one.position not in table.derived]
    together = [state.pd.feature, *state.pd.movers]
    leaders = [one for one in typed if one in together and edits.get(one) is not None]
    leaders = [one for one in leaders if edits[one] != _own_value(state, one)]
    if not leaders or not followers:
        return {one: _own_value(state, one) for one in followers}
    leader = leaders[-1]
    values = table.column_of(leader).array([edits[leader]])
    shifts = context.intervention({leader: values}, followers).followers
    moved = {shift.j: shift.places(np.array([row]), np.array([0])) for shift in shifts}

    def fixed(j: int) -> np.ndarray:
        feature, column = table.feature_at(j), table.column(j)
        return column.to_axis([edits[feature]]) if feature in edits else column.axis[[row]]

    stale = table.derived.followers([*moved, *(one.position for one in edits)])
    rules = without_columns(context.data.rules.touching(moved), stale)
    held = held_inside(rules, moved, fixed, lambda j: real_places(table.column(j)))
    fills = {j: fill_at(table.column(j), places) for j, places in held.items()}
    return {
        table.feature_at(j): table.column(j).check(plain(cells[order][0]), strict=False)
        for j, (cells, order) in fills.items()
    }


def doubts(state: ExplorerState, realism: Realism) -> list[Notice]:
    """Return the reasons to distrust the model's prediction for the edited row."""
    if not state.edits:
        return []
    table, data = state.table, state.pd.context.data
    places = cache(partial(place_in, table, state.lime.item))
    edited = [one.position for one in state.edits if one.position not in table.derived]
    notices = list(_beyond_the_data(state))
    if broken := [rule for rule in data.rules.touching(edited) if breaks(rule, places)]:
        faults = join_words(rule.describe(table, *map(places, rule.columns)) for rule in broken)
        said = f"This row is impossible: no real row has {faults}, {_GUESS}"
        notices.append(Notice("unusual", said))
    typed = [one.position for one in state.typed if one.position in edited]
    if not notices and realism.unlike_row(typed, places):
        notices.append(Notice("unusual", f"This row is unlike any real row, {_GUESS}"))
    derived = [one.columns for one in state.edits if one.position in table.derived]
    alone = [one for one in derived if set(table.derived.roots[one[0]]).isdisjoint(edited)]
    return notices + (data.notices_on(alone) if alone else [])


def _beyond_the_data(state: ExplorerState) -> Iterator[Notice]:
    """Yield a notice for each edit to a value beyond all those in X."""
    for feature, value in state.edits.items():
        if notice := range_notice(state.table.column_of(feature), value):
            yield notice
