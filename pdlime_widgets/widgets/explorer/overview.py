"""The whole model: thumbnails, importances, pairs and picks, filled in from the background."""

from functools import partial
from typing import Any

import numpy as np

from pdlime_widgets.core.formatting import count_of, format_share
from pdlime_widgets.views import blocks
from pdlime_widgets.views.blocks import Block
from pdlime_widgets.views.overview import (
    describe_extent,
    ranking_block,
    shared_extent,
    thumbnails_block,
)
from pdlime_widgets.views.parsing import as_pair, as_text, choose
from pdlime_widgets.widgets.base import LiveWidget
from pdlime_widgets.widgets.explorer.findings import Findings, investigate
from pdlime_widgets.widgets.explorer.state import ExplorerState
from pdlime_widgets.widgets.targets import chosen_target, target_control

_TABS = ("Curves", "Importance", "Pairs", "Typical rows")
_PAGES = (24, 10, 10, 10)


class Overview:
    def __init__(self, host: LiveWidget[ExplorerState]) -> None:
        self._host, self._state = host, host._state
        self._tab, self._page, self._query = 0, 0, ""
        self._asked: Any = None
        self._marked: Any = None
        self.findings = Findings()
        features, source = self._state.table.keys, self._state.lime.source

        def open_pair(sent: Any) -> None:
            a, b = (choose(features, j) for j in as_pair(sent))
            host._change(feature=a, second_feature=b)

        self.panel = host._panel(
            {
                "feature": lambda sent: host._change(
                    feature=choose(features, sent), second_feature=None
                ),
                "pair": open_pair,
                "instance": lambda sent: host._change(instance=choose(range(len(source)), sent)),
                "target": lambda sent: host._change(
                    target=chosen_target(source.model.outputs, sent)
                ),
                "tab": lambda sent: self._look(choose(range(len(_TABS)), sent), 0, self._query),
                "page": lambda sent: self._look(
                    self._tab, choose(range(10_000), sent), self._query
                ),
                "search": lambda sent: self._look(self._tab, 0, as_text(sent).strip()),
            }
        )

    def show(self, state: ExplorerState, *, refitted: bool) -> None:
        self._state = state
        if refitted or self._asked != (state.target, state.lime.engine):
            self._asked = state.target, state.lime.engine
            self.findings = Findings()
            self._host._background.start("overview", partial(investigate, state, self._found))
        marked = (self.findings, state.pd.columns, state.instance)
        if marked != self._marked:
            self._marked = marked
            self._draw()

    def _found(self, findings: Findings) -> None:
        self.findings = findings
        self._host._snapshot.touch()
        self._draw()

    def _look(self, tab: int, page: int, query: str) -> None:
        self._tab, self._page, self._query = tab, page, query
        self._draw()

    def _draw(self) -> None:
        state, found = self._state, self.findings
        source = state.lime.source
        about = f"{source.model.name} on {count_of(len(source), 'row')}"
        about += f": {source.score.summary}." if source.score else "."
        body, note, total = (self._curves, self._importances, self._pairs, self._picks)[self._tab]()
        self.panel.show(
            [
                blocks.controls(
                    blocks.control("tabs", "tab", "Overview", self._tab, options=_TABS),
                    blocks.control(
                        "search", "search", "Find a feature", self._query, hint="Find a feature"
                    ),
                    target_control(source.model.outputs, state.target),
                    title="The whole model",
                ),
                blocks.sentence(about, muted=True),
                body,
                blocks.controls(
                    *blocks.pager("page", self._page, _PAGES[self._tab], total), note=note
                ),
                blocks.progress(*found.working) if found.working else None,
            ]
        )

    def _paged(self, entries: list[Any], names: list[str]) -> tuple[list[Any], int]:
        query, size = self._query.casefold(), _PAGES[self._tab]
        kept = [
            entry for entry, name in zip(entries, names, strict=True) if query in name.casefold()
        ]
        self._page = min(self._page, max(len(kept) - 1, 0) // size)
        return kept[self._page * size :][:size], len(kept)

    def _ranked_columns(self) -> tuple[list[int], int]:
        scores, names = self.findings.importances, self._state.table.names
        order = sorted(scores, key=lambda j: -scores[j])
        return self._paged(order, [names[j] for j in order])

    def _curves(self) -> tuple[Block | None, str, int]:
        found, (columns, total) = self.findings, self._ranked_columns()
        if not columns:
            return None, "No feature matches." if found.curves else "", 0
        extent = shared_extent(list(found.curves.values()))
        shown = {j: (found.curves[j], found.importances[j]) for j in columns}
        note = describe_extent(found.curves[columns[0]], extent)
        note += f" From {count_of(found.rows, 'row')}."
        return thumbnails_block(shown, extent, self._state.pd.columns[0]), note, total

    def _importances(self) -> tuple[Block | None, str, int]:
        found, table, (columns, total) = self.findings, self._state.table, self._ranked_columns()
        measures = {
            "Spread of its curve": np.array(
                [found.importances.get(j, np.nan) for j in range(table.n_columns)]
            ),
            **found.measures,
        }
        rows = [(j, table.names[j], j) for j in columns]
        note = (
            f"LIME weights are averaged over {count_of(found.explained, 'row')}; "
            "one that cannot be told from zero counts as zero."
            if found.explained
            else ""
        )
        return (
            ranking_block("feature", "Feature", rows, measures, self._state.pd.columns[0]),
            note,
            total,
        )

    def _pairs(self) -> tuple[Block | None, str, int]:
        pairs, table = self.findings.pairs, self._state.table
        if pairs is None:
            return None, "", 0
        columns = [
            [table.position(a), table.position(b)] for a, b in zip(pairs.a, pairs.b, strict=True)
        ]
        entries = [
            (i, f"{table.names[a]} × {table.names[b]}", [a, b])
            for i, (a, b) in enumerate(columns)
            if pairs.strength[i] > 0
        ]
        if not entries:
            return None, f"No two features interact. {pairs.attrs['note']}", 0
        rows, total = self._paged(entries, [name for _, name, _ in entries])
        measures = {
            "Strength: the effect that only the pair has": pairs.strength.to_numpy(),
            "H²: its share of their joint effect": pairs.h2.to_numpy(),
        }
        return (
            ranking_block("pair", "Pair", rows, measures, self._state.pd.columns),
            pairs.attrs["note"],
            total,
        )

    def _picks(self) -> tuple[Block | None, str, int]:
        pick, source = self.findings.pick, self._state.lime.source
        if pick is None:
            return None, "", 0
        labels = source.labels(pick.positions)
        entries = [
            (i, f"row {label}: {', '.join(found.labels[:2])}", int(position))
            for i, (label, position, found) in enumerate(
                zip(labels, pick.positions, pick.explanations, strict=True)
            )
        ]
        rows, total = self._paged(entries, [name for _, name, _ in entries])
        said = {pick.explanations[0].quantity: np.array([e.prediction for e in pick.explanations])}
        note = (
            f"SP-LIME picked these from {count_of(self.findings.explained, 'row')}. Their largest "
            f"weights cover {format_share(pick.coverage)} of the features' importance."
        )
        return (
            ranking_block(
                "instance", "Row, and its largest weights", rows, said, self._state.instance
            ),
            note,
            total,
        )
