"""The one click that keeps or replaces related columns together."""

from collections.abc import Mapping
from typing import Any

from pdlime_widgets.views import blocks
from pdlime_widgets.views.blocks import Control
from pdlime_widgets.widgets.lime.state import LimeState


def columns_of(state: LimeState) -> dict[Any, list[int]]:
    """Return the columns behind each feature that an explanation can name."""
    return {group.key: list(group.columns) for group in state.engine.features}


def _is_own(state: LimeState) -> bool:
    return state.engine is state.given


def group_button(state: LimeState, label: str = "Group related features") -> list[Control]:
    return [blocks.control("button", "grouped", label, True)] if _is_own(state) else []


def group_checkbox(state: LimeState) -> Control:
    return blocks.control("checkbox", "grouped", "Group related features", not _is_own(state))


def with_grouping(state: LimeState, changes: Mapping[str, Any]) -> Mapping[str, Any]:
    """Turn a change of ``grouped`` into a change of engine."""
    if "grouped" not in changes:
        return changes
    return {**changes, "engine": state.given.grouped() if changes["grouped"] else state.given}
