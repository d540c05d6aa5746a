"""Explained instances for a report."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.formatting import count_of, format_value
from pdlime_widgets.core.limits import REPORT_BYTES, REPORT_INSTANCES
from pdlime_widgets.core.options import is_listlike
from pdlime_widgets.core.positions import is_mask, read_positions, warn_if_reordered
from pdlime_widgets.core.progress import track
from pdlime_widgets.report.page import Report
from pdlime_widgets.views import blocks
from pdlime_widgets.views.blocks import Block
from pdlime_widgets.views.instances import Outcomes, instances_block
from pdlime_widgets.widgets.lime.listing import table_cells, table_headers
from pdlime_widgets.widgets.lime.pane import heading
from pdlime_widgets.widgets.lime.source import Source
from pdlime_widgets.widgets.lime.state import LimeState


def check_instances(instances: Any, source: Source) -> list[int]:
    if not is_listlike(instances):
        raise InputError("instances must be a list of positions, such as [0, 5] or range(50).")
    instances = instances if hasattr(instances, "__len__") else list(instances)
    masked = is_mask(instances, len(source))
    REPORT_INSTANCES.check(sum(map(bool, instances)) if masked else len(instances))
    if masked:
        warn_if_reordered("instances", instances, source.data)
    return read_positions(instances, len(source))


def explained(state: LimeState, instances: Any) -> list[LimeState]:
    """Return a state for each chosen instance; by default, the state as it is."""
    if instances is None:
        return [state]
    positions = check_instances(instances, state.source)
    REPORT_BYTES.collect(positions, state.source.least_bytes)
    steps = track(positions, len(positions), "Report", state.engine.progress)
    # A survey can be large, and the report needs only the result.
    return [replace(state.changed({"instance": p}, False), survey=None) for p in steps]


def new_report(source: Source, title: str) -> Report:
    model = source.model
    report = Report(
        title=title,
        made=[
            f"Model: {model.name}. Data: {count_of(len(source), source.noun)}. Seed: {source.seed}."
        ],
        holds=[],
    )
    if source.score is not None:
        report.head.append(blocks.model_score(source.score))
    return report


def add_table(report: Report, source: Source, positions: Sequence[int | None], output: Any) -> None:
    """List the included instances. A None is an instance from outside the data, and has no row."""
    listed = {i: position for i, position in enumerate(positions) if position is not None}
    rows = np.array(list(listed.values()), dtype=int)
    noun = source.noun
    if len(listed) < len(positions):
        report.holds.append(f"This file holds one {noun} of your own.")
    if not len(rows):
        report.holds.append(f"It holds no single {noun} of the data.")
        return
    predictions = np.full((len(source), len(source.model.outputs)), np.nan)
    for step in np.array_split(rows, -(-len(rows) // source.batch)):
        predictions[step] = source.predict(step)
    outcomes = Outcomes(source.model.outputs, predictions, source.truth, output)
    wrong = outcomes.mistakes()[rows] & outcomes.outputs.classifies
    report.table = instances_block(
        noun,
        [header._replace(fixed=True) for header in table_headers(source, outcomes)],
        list(zip(listed, table_cells(source, outcomes, rows), wrong.tolist(), strict=True)),
    )
    labels = "" if source.truth is None else " and true labels"
    report.holds.append(
        f"This file holds {count_of(len(rows), noun)} of the data, {source.holdings()}, "
        f"their predictions{labels}, and no other single {noun}."
    )


def add_explanations(
    report: Report,
    current: LimeState,
    states: Sequence[LimeState],
    draw: Callable[[LimeState], Sequence[Block]],
) -> None:
    positions = [state.position for state in states]
    add_table(report, current.source, positions, current.output)
    report.instance = positions.index(current.position) if current.position in positions else 0
    report.instances = [
        {
            "blocks": [
                blocks.controls(title=heading(state)),
                blocks.sentence(state.result.summary),
                *draw(state),
                blocks.notices(state.result.notices),
            ],
            "lines": [],
        }
        for state in states
    ]
    result, engine = current.result, current.engine
    how = f"{result.n_samples:,} samples" if result.n_samples else "exact weights"
    report.made.append(
        f"LIME with {engine.description}, kernel width "
        f"{format_value(current.kernel_width)}, K = {current.n_features or 'all'}, "
        f"{engine.selection} selection, ridge {engine.ridge:g}, {how}; method: {result.method}."
    )
