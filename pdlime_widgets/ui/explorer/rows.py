"""The lower pane: the rows as a table or as a map, beside what sets the selected ones apart."""

from typing import Any

import numpy as np

from pdlime_widgets.charts.description import Chart
from pdlime_widgets.charts.predictions import dot_positions, predictions_chart
from pdlime_widgets.core.formatting import count_of
from pdlime_widgets.core.progress import Progress
from pdlime_widgets.data.table import sample_rows
from pdlime_widgets.ui import blocks
from pdlime_widgets.ui.blocks import Pane
from pdlime_widgets.ui.explorer.beeswarm import Beeswarm
from pdlime_widgets.ui.explorer.findings import Audit
from pdlime_widgets.ui.explorer.state import LOWER_TABS, ExplorerState
from pdlime_widgets.ui.jobs import progress_blocks
from pdlime_widgets.ui.parsing import as_box, choose, nearest_dot
from pdlime_widgets.ui.view import Actions, Changes

_DOTS = 600


def actions(state: ExplorerState, progress: Progress) -> Actions:
    listing = state.listing

    def select_listed(_: Any) -> Changes:
        listing.job.finish(progress)
        complete = listing.changed({}, state.lime.output, listing.selected, listing.subset)
        return {"selection": complete.listed}

    def select_dots(sent: Any) -> Changes:
        """Only some rows are drawn, but a box selects among all."""
        (left, right), (low, high) = as_box(sent, map_chart(state))
        listing.job.finish(progress)
        x, y = _dots(state, np.arange(state.table.n_rows))
        return {"selection": (x >= left) & (x <= right) & (y >= low) & (y <= high)}

    def pick_dot(sent: Any) -> Changes:
        rows = _drawn_rows(state)
        at = nearest_dot(sent, map_chart(state), *_dots(state, rows))
        return {} if at is None else {"instance": int(rows[at])}

    return {
        **listing.actions(),
        "below": lambda sent: {"below": choose(list(LOWER_TABS), sent)},
        "select": select_listed,
        "select_dots": select_dots,
        "pick_dot": pick_dot,
        "clear": lambda _: {"selection": []},
    }


def pane(state: ExplorerState, swarm: Beeswarm | None, audit: Audit) -> Pane:
    listing, tabs = state.listing, blocks.tabs("below", "Rows or map", LOWER_TABS, state.below)
    if state.below == "map":
        top = blocks.controls(tabs, note=_map_note(state))
        body = blocks.chart(map_chart(state), click="pick_dot", box="select_dots")
    else:
        narrowed = (listing.search or listing.mistakes) and len(listing.listed)
        select = blocks.button("select", "Select these") if narrowed else None
        top = blocks.controls(tabs, *listing.filters(), select, note=listing.count)
        body = listing.block()
    rows: Pane = [top, body, *progress_blocks("predicting", [listing.job])]
    rows = swarm.pane(tabs) if swarm else rows
    rows = audit.spots_pane(tabs) if state.below == "spots" else rows
    return [blocks.columns(rows, _subgroup(state)) if state.selection else blocks.columns(rows)]


def _subgroup(state: ExplorerState) -> Pane:
    verdict = "What sets them apart:" if state.apart else "No feature clearly sets them apart."
    name = f"{count_of(len(state.selection), 'row')} selected"
    contrasts = [
        {"kind": "contrast", "name": f.name, "opens": f.position, "text": f"{words} in the rest"}
        for f, words in ((contrast.feature, contrast.words) for contrast in state.apart)
    ]
    mode = blocks.modes([blocks.mode(name, "", "clear")])
    return [mode, blocks.sentence(verdict, "muted"), *contrasts]


def map_chart(state: ExplorerState) -> Chart:
    listing, rows = state.listing, _drawn_rows(state)
    x, y = _dots(state, np.append(rows, state.original.instance))
    outcomes = listing.outcomes
    return predictions_chart(
        state.pd.curve,
        x[:-1],
        y[:-1],
        wrong=outcomes.mistakes()[rows],
        wrong_label="" if outcomes.truth is None else outcomes.mistakes_name,
        selected=np.isin(rows, state.selection) if state.selection else None,
        own=(x[-1], y[-1], state.original.name),
    )


def _drawn_rows(state: ExplorerState) -> np.ndarray:
    return sample_rows(state.table.n_rows, _DOTS, state.pd.context.data.seed)


def _dots(state: ExplorerState, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    state.listing.predictions.fetch(rows)
    places = state.table.column_of(state.pd.feature).axis[rows]
    return dot_positions(state.pd.curve, rows, places), state.listing.outcomes.values(rows)


def _map_note(state: ExplorerState) -> str:
    axis, rows = state.pd.curve.axis, np.append(_drawn_rows(state), state.original.instance)
    places = state.table.column_of(state.pd.feature).axis[rows]
    beyond = (places < axis.places.min()) | (places > axis.places.max())
    beyond &= axis.kind != "category"
    such_as = ", such as the selected one," * bool(beyond[-1])
    ends = f" Rows beyond the axis{such_as} are drawn at its ends." * bool(beyond.any())
    return f"Click a dot to explain its row.{ends}"
