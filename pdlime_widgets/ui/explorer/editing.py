"""What else changes when the user edits one value of the row, and whether the row is realistic."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from pdlime_widgets.analyses.dependence.point import encoded_value
from pdlime_widgets.analyses.realism.unrealistic_rows import Realism
from pdlime_widgets.core.formatting import join_words
from pdlime_widgets.core.notices import Notice
from pdlime_widgets.core.options import plain
from pdlime_widgets.data.derivations import decoded_fill
from pdlime_widgets.data.rules.learned import (
    breaks,
    distinct_encoded_values,
    held_inside,
    without_columns,
)
from pdlime_widgets.data.table import Feature
from pdlime_widgets.models.mismatches import range_notice
from pdlime_widgets.ui.explorer.state import ExplorerState
from pdlime_widgets.ui.view import Changes

_ONLY_A_GUESS = "so treat the model's prediction as a guess."


def changes_for_edit(state: ExplorerState, feature: Feature, value: Any) -> Changes:
    """Return all the row's edits after the user has set one more value.

    Earlier edits stay, and features that move together with this one follow it.
    """
    table, j = state.table, feature.position
    # An earlier edit of a column that this one determines would now contradict it.
    overruled = [*table.derived.followers([j]), table.one_to_one_source(j)]
    edits = {f: old for f, old in state.edits.items() if f.position not in overruled}
    edits[feature] = value
    typed = [*(f for f in state.typed if f != feature and f.position not in overruled), feature]
    together = [state.pd.feature, *state.pd.movers]
    if feature in together:
        edits |= _follower_values(state, edits, typed, together)
    changed = {f.key: new for f, new in edits.items() if new != state.original_value(f)}
    return {"edits": changed, "typed": tuple(typed)}


def _follower_values(
    state: ExplorerState,
    edits: dict[Feature, Any],
    typed: Sequence[Feature],
    together: Sequence[Feature],
) -> dict[Feature, Any]:
    """Return the values of those features in ``together`` that the user has not set.

    They follow the last one that the user changed, as they do along the curve, and stay within the
    rules that every real row keeps.
    """
    table, context, row = state.table, state.pd.context, state.original.instance
    followers = [f for f in together if f not in typed and f.position not in table.derived]
    leaders = [f for f in typed if f in together and edits.get(f) is not None]
    leaders = [f for f in leaders if edits[f] != state.original_value(f)]
    if not leaders or not followers:
        return {follower: state.original_value(follower) for follower in followers}
    leader = leaders[-1]
    leader_values = table.column_of(leader).array([edits[leader]])
    shifts = context.intervention({leader: leader_values}, followers).followers
    moved = {shift.j: shift.encoded(np.array([row]), np.array([0])) for shift in shifts}

    def unmoved_value(j: int) -> np.ndarray:
        feature, column = table.feature_at(j), table.column(j)
        return column.encode([edits[feature]]) if feature in edits else column.encoded[[row]]

    recomputed = table.derived.followers([*moved, *(feature.position for feature in edits)])
    rules = without_columns(context.data.rules.touching(moved), recomputed)
    allowed = held_inside(
        rules, moved, unmoved_value, lambda j: distinct_encoded_values(table.column(j))
    )
    fills = {j: decoded_fill(table.column(j), encoded) for j, encoded in allowed.items()}
    return {
        table.feature_at(j): table.column(j).check(plain(values[order][0]), strict=False)
        for j, (values, order) in fills.items()
    }


def edited_row_notices(state: ExplorerState, realism: Realism) -> list[Notice]:
    """Return the reasons to distrust the model's prediction for the edited row."""
    if not state.edits:
        return []
    table, data = state.table, state.pd.context.data
    encoded = cache(partial(encoded_value, table, state.lime.item))
    edited = [feature.position for feature in state.edits if feature.position not in table.derived]
    out_of_range = (range_notice(table.column_of(f), value) for f, value in state.edits.items())
    notices = list(filter(None, out_of_range))
    if broken := [rule for rule in data.rules.touching(edited) if breaks(rule, encoded)]:
        faults = join_words(rule.describe(table, *map(encoded, rule.columns)) for rule in broken)
        message = f"This row is impossible: no real row has {faults}, {_ONLY_A_GUESS}"
        notices.append(Notice("unusual", message))
    typed = [feature.position for feature in state.typed if feature.position in edited]
    if not notices and realism.unlike_row(typed, encoded):
        notices.append(Notice("unusual", f"This row is unlike any real row, {_ONLY_A_GUESS}"))
    derived = [feature.columns for feature in state.edits if feature.position in table.derived]
    without_sources = [c for c in derived if set(table.derived.roots[c[0]]).isdisjoint(edited)]
    return notices + (data.notices_on(without_sources) if without_sources else [])
