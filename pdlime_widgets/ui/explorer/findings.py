"""The list of findings and that of weak spots. A click on an entry shows its evidence."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from pdlime_widgets.analyses.dependence.classes import covers_every_class
from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.diagnostics.findings import Finding, find, spot_finding
from pdlime_widgets.analyses.diagnostics.observed import why_no_outcomes
from pdlime_widgets.analyses.diagnostics.weak_spots import WeakSpots
from pdlime_widgets.core.formatting import count_of
from pdlime_widgets.core.progress import Steps, stage
from pdlime_widgets.models.model_data import ModelData
from pdlime_widgets.ui import blocks
from pdlime_widgets.ui.blocks import Block, Control, Pane
from pdlime_widgets.ui.explorer.state import ExplorerState
from pdlime_widgets.ui.jobs import Job, of_steps, progress_blocks
from pdlime_widgets.ui.parsing import as_flag, choose
from pdlime_widgets.ui.view import Actions, Changes


class Audit(NamedTuple):
    """The search for weak spots, and the one for findings, which includes it."""

    weak: Job[WeakSpots | None]
    findings: Job[list[Finding] | None]
    context: PDContext

    @classmethod
    def of(cls, state: ExplorerState, remember: Callable[..., Any], curves: Job[Any]) -> "Audit":
        """``curves`` is the job that ranks the features."""
        context = state.pd.overview_context
        model = context.target, state.pd.version
        spots = partial(WeakSpots.if_possible, context)
        weak = remember("weak spots", model, partial(of_steps, "Looking for weak spots", spots))
        steps = partial(_findings, context, curves, weak)
        search = partial(of_steps, "Looking for findings", steps)
        return cls(weak, remember("findings", (*model, curves), search), context)

    @property
    def spots(self) -> list[Finding]:
        weak = self.weak.value
        return [spot_finding(self.context, s, weak) for s in weak.spots] if weak else []

    def actions(self) -> Actions:
        def stop(sent: Any) -> Changes:
            self.weak.pause(as_flag(sent))
            return {}

        def evidence(sent: Any) -> Changes:
            finding = choose(self.findings.value or [], sent)
            if finding.target is None or not covers_every_class(self.context):
                return _evidence(finding)
            return {**_evidence(finding), "target": finding.target, "all_classes": True}

        return {
            "evidence": evidence,
            "spot": lambda sent: _evidence(choose(self.spots, sent), below="spots"),
            "spotting": stop,
        }

    def spots_pane(self, tabs: Control) -> Pane:
        weak, spots = self.weak.value, self.spots
        if problem := why_no_outcomes(self.context.data):
            return [blocks.controls(tabs), blocks.sentence(f"A search for weak spots {problem}")]
        note, body = "", _block("spot", spots) if spots else None
        if weak is not None:
            rows = count_of(len(weak.scored.rows), "row")
            note = f"Among {rows}, these are beyond chance. Click one to select it."
            if not spots:
                note, body = "", blocks.sentence(weak.verdict)
        return [blocks.controls(tabs, note=note), body, *progress_blocks("spotting", [self.weak])]


def listed_findings(
    found: Sequence[Finding] | None, data: ModelData, query: str = ""
) -> tuple[Block | None, str]:
    """Return the findings that hold the query, and a note on what was looked for."""
    if found is None:
        return None, ""
    note, problem = "Click one to see the evidence.", why_no_outcomes(data)
    if not found:
        note = "Nothing stands out: no strong split and no twins"
        note += "." if problem else ", no leak and no unforeseen weak spot."
    note += f" A search for weak spots and leaks {problem}" * bool(problem)
    return _block("evidence", found, query) if found else None, note


def _block(action: str, found: Sequence[Finding], query: str = "") -> Block:
    items = [
        {"name": finding.kind.capitalize(), "text": finding.sentence, "opens": k}
        for k, finding in enumerate(found)
        if query.casefold() in finding.sentence.casefold()
    ]
    return {"kind": "findings", "action": action, "items": items}


def _evidence(finding: Finding, below: str = "map") -> Changes:
    first, *others = (feature.key for feature in finding.features)
    if finding.kind == "twins":
        return {"feature": first, "second_feature": others[0]}
    if finding.kind in ("empty column", "unseen level"):
        return {"feature": first}
    if finding.kind == "split":
        return {"feature": first, "regions": True}
    if finding.kind == "leak":
        return {"feature": first, "observed": True}
    plainly = {"regions": False, "observed": False}
    return {"feature": first, "selection": finding.positions, "below": below, **plainly}


def _findings(context: PDContext, curves: Job[Any], weak: Job[Any]) -> Steps[list[Finding]]:
    yield from _through(curves, 0, 0.3)
    yield from _through(weak, 0.3, 0.5)
    ranked = sorted(curves.value, key=lambda feature: -curves.value[feature][1])
    return (yield from stage(find(context, ranked, weak.value), 0.5, 1))


def _through(job: Job[Any], start: float, end: float) -> Iterator[float]:
    while not job.done:
        job.step()
        yield start + job.share * (end - start)
