"""The Findings and Weak spots tabs. A click on an entry shows its evidence."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from pdlime_widgets.analyses.comparison.compared_models import MOST_MODELS
from pdlime_widgets.analyses.comparison.differences import findings_of
from pdlime_widgets.analyses.dependence.classes import covers_every_class
from pdlime_widgets.analyses.diagnostics.findings import Finding, find
from pdlime_widgets.analyses.diagnostics.observed import why_no_outcomes
from pdlime_widgets.analyses.diagnostics.weak_spots import WeakSpots
from pdlime_widgets.core.formatting import count_of
from pdlime_widgets.core.progress import Steps, stage
from pdlime_widgets.data.conditions import Rule
from pdlime_widgets.ui.blocks import Entry, Findings, Sentence
from pdlime_widgets.ui.curves.compared import ComparedCurves
from pdlime_widgets.ui.explorer.tabs.base import Tab, TabContent
from pdlime_widgets.ui.explorer.tabs.features import curves_job
from pdlime_widgets.ui.jobs import Job
from pdlime_widgets.ui.parsing import choose
from pdlime_widgets.ui.topics import Topic
from pdlime_widgets.ui.view import Actions, Changes


def weak_spots_job(tab: Tab) -> Job[WeakSpots | None]:
    """Return the search for weak spots, which the search for findings includes."""
    state = tab.state.pd
    return tab.job(
        "Looking for weak spots",
        [state.overview_target],
        lambda: WeakSpots.if_possible(state.overview_context),
    )


class FindingsTab(Tab):
    """The few things about the model, or about each of the models, that most deserve a look."""

    name, title, n_models = "findings", "Findings", range(1, MOST_MODELS + 1)

    @property
    def search(self) -> Job[list[Finding] | None]:
        state, label = self.state.curves, "Looking for findings"
        if isinstance(state, ComparedCurves):
            for_each_model = partial(findings_of, state.compared, state.output, state.differences)
            return self.job(label, [state.output], for_each_model)
        curves = curves_job(self)

        def steps() -> Steps[list[Finding]]:
            yield from curves.finish_as_stage(0, 0.3)
            effects = {feature: size for feature, (_, size) in curves.value.items()}
            return (yield from stage(find(state.overview_context, effects), 0.3, 1))

        return self.job(label, [curves], steps)

    @property
    def shown_title(self) -> str:
        findings = self.search.value
        return f"{self.title} ({len(findings)})" if findings else self.title

    def jobs(self) -> list[Job]:
        return [self.search]

    def inputs(self) -> tuple[Any, ...]:
        return ()

    def actions(self) -> Actions:
        return {"evidence": lambda sent: self._show(choose(self.search.value or [], sent))}

    def draw(self) -> TabContent:
        if (findings := self.search.value) is None:
            return TabContent()
        problem = why_no_outcomes(self.state.lime.explainer.data)
        limits = f"A search for weak spots and leaks {problem}" if problem else ""
        if findings:
            note = f"Click one to see the evidence. {limits}".strip()
            return TabContent(_listed("evidence", findings, self.state.find), note, limits)
        note = "Nothing stands out: no strong split and no twins"
        note += f". {limits}" if problem else ", no leak and no unforeseen weak spot."
        return TabContent(note=note)

    def report_topics(self) -> list[Topic]:
        findings = self.search.finish()
        return [Topic(self.title, [_listed("evidence", findings)])] if findings else []

    def quoted_rules(self) -> list[Rule]:
        return [rule for finding in self.search.value or () for rule in finding.rules]

    def _show(self, finding: Finding) -> Changes:
        """Return the changes that put a finding's evidence on screen."""
        if self.state.compared:
            observed = finding.kind in ("leak", "weak spot")
            changes = {"feature": finding.features[0].key, "observed": observed}
            if finding.positions is None:
                return changes
            return {**changes, "selection": finding.positions, "mistakes": False}
        if finding.target is None or not covers_every_class(self.state.pd.overview_context):
            return _evidence(finding, below="map")
        return {**_evidence(finding, below="map"), "target": finding.target, "all_classes": True}


class WeakSpotsTab(Tab):
    """The subgroups in which the model errs most. A click selects one."""

    name, title, place, stop_action = "spots", "Weak spots", "below", "spotting"

    def jobs(self) -> list[Job]:
        return [] if why_no_outcomes(self.state.pd.context.data) else [weak_spots_job(self)]

    def inputs(self) -> tuple[Any, ...]:
        return ()

    def actions(self) -> Actions:
        return {"spot": lambda sent: _evidence(choose(self._findings(), sent), below=self.name)}

    def draw(self) -> TabContent:
        if problem := why_no_outcomes(self.state.pd.context.data):
            return TabContent(Sentence(f"A search for weak spots {problem}"))
        if (result := weak_spots_job(self).value) is None:
            return TabContent()
        if not result.spots:
            return TabContent(Sentence(result.verdict))
        note = f"Among {count_of(len(result.scored.rows), 'row')}, these are beyond chance."
        body = _listed("spot", self._findings())
        return TabContent(body, f"{note} Click one to select it.", static_note=note)

    def quoted_rules(self) -> list[Rule]:
        return [rule for finding in self._findings() for rule in finding.rules]

    def _findings(self) -> list[Finding]:
        result, context = weak_spots_job(self).value, self.state.pd.overview_context
        return [Finding.of(context, spot) for spot in result.spots] if result else []


def _listed(action: str, findings: Sequence[Finding], query: str = "") -> Findings:
    entries = [
        Entry(finding.kind.capitalize(), k, text=finding.sentence)
        for k, finding in enumerate(findings)
        if query.casefold() in finding.sentence.casefold()
    ]
    return Findings(entries, action=action)


def _evidence(finding: Finding, below: str) -> Changes:
    """Return the changes that show one model's finding. A weak spot opens the tab ``below``."""
    first, *others = (feature.key for feature in finding.features)
    if finding.kind == "twins":
        return {"feature": first, "second_feature": others[0]}
    if finding.kind in ("empty column", "unseen level", "unhelpful"):
        return {"feature": first}
    if finding.kind == "split":
        return {"feature": first, "regions": True}
    if finding.kind == "leak":
        return {"feature": first, "observed": True}
    no_checks = {"regions": False, "observed": False}
    return {"feature": first, "selection": finding.positions, "below": below, **no_checks}
