"""Lists the checks and the findings, and shows the chosen one large beside the list."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

from pdlime_widgets.analyses.comparison.compared_models import MOST_MODELS
from pdlime_widgets.analyses.diagnostics.findings import Finding
from pdlime_widgets.analyses.diagnostics.observed import why_no_outcomes
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.options import is_integer
from pdlime_widgets.data.conditions import Rule
from pdlime_widgets.ui.blocks import Block, Columns, Entry, Pane, Sentence
from pdlime_widgets.ui.explorer.views.base import SinglePaneView
from pdlime_widgets.ui.explorer.views.check.blocks import Checklist, Section
from pdlime_widgets.ui.explorer.views.check.decisions import DecisionsCheck
from pdlime_widgets.ui.explorer.views.check.evidence import finding_page, opened_in_explain
from pdlime_widgets.ui.explorer.views.check.importance import ImportanceCheck
from pdlime_widgets.ui.explorer.views.check.outcomes import OutcomesCheck
from pdlime_widgets.ui.explorer.views.check.page import Check, Page
from pdlime_widgets.ui.explorer.views.check.searches import findings_job, weak_spots_job
from pdlime_widgets.ui.jobs import Job
from pdlime_widgets.ui.parsing import choose
from pdlime_widgets.ui.topics import Topic
from pdlime_widgets.ui.view import Actions, Changes

_CHECKS: tuple[type[Check], ...] = (DecisionsCheck, OutcomesCheck, ImportanceCheck)
_REPORTED_FEATURES = 12
_SUMMARIZED_FINDINGS = 2


class CheckView(SinglePaneView):
    """The setting ``check`` is the name of a check, or the position of a finding in the list.

    With None it shows the first finding or, if there is none, the first check.
    """

    name, title, n_models = "check", "Check", range(1, MOST_MODELS + 1)
    settings: ClassVar = {"check": None, **OutcomesCheck.settings, **ImportanceCheck.settings}

    @property
    def findings(self) -> list[Finding]:
        return (findings_job(self).value or ([], []))[0]

    def finished_findings(self) -> list[Finding]:
        """Return the findings, taking any steps of their search that are left."""
        findings_job(self).finish()
        return self.findings

    @property
    def shown_title(self) -> str:
        return f"{self.title} ({len(self.findings)})" if self.findings else self.title

    @property
    def _listed(self) -> list[Finding]:
        """The findings, and then the weak spots that are too mild to be among them."""
        return [finding for group in findings_job(self).value or () for finding in group]

    @property
    def _checks(self) -> dict[str, Check]:
        checks = () if self.state.compared else map(self.other, _CHECKS)
        return {check.name: check for check in checks if check.applies}

    @property
    def _chosen(self) -> Check | int | None:
        """The open check, or the position of the open finding. None is the lack of any finding."""
        chosen, checks = self.state.choices["check"], self._checks
        if isinstance(chosen, str):
            return checks[chosen]
        if chosen is not None and chosen < len(self._listed):
            return int(chosen)
        if self.findings:
            return 0
        return next(iter(checks.values()), None) if findings_job(self).value else None

    def checked_settings(self, changes: Changes) -> Changes:
        if self.settings.keys().isdisjoint(changes):
            return {}
        checked: dict[str, Any] = {}
        for cls in () if self.state.compared else _CHECKS:
            checked |= self.other(cls).checked_settings(changes)
        chosen = changes.get("check", self.state.choices["check"])
        is_name = isinstance(chosen, str) and chosen in self._checks
        if not (is_name or chosen is None or (is_integer(chosen) and chosen >= 0)):
            names = "".join(f"{name!r}, " for name in self._checks)
            raise InputError(
                f"check must be {names}or the position of a finding, not {chosen!r:.60}."
            )
        return {**checked, "check": chosen}

    def jobs(self) -> Sequence[Job]:
        chosen, search = self._chosen, findings_job(self)
        if not isinstance(chosen, Check):
            return [search]
        # A progress bar for the search that follows each move of the threshold would flicker.
        return [*chosen.jobs(), *([] if search.value else [search])]

    def early_jobs(self) -> Sequence[Job]:
        return [findings_job(self)]

    def inputs(self) -> tuple[Any, ...]:
        chosen, search = self._chosen, findings_job(self)
        return search, search.done, chosen.inputs() if isinstance(chosen, Check) else ()

    def actions(self) -> Actions:
        def open_page(sent: Any) -> Changes:
            return {"check": choose([*self._checks, *range(len(self._listed))], sent)}

        actions: dict = {
            "check": open_page,
            "evidence": lambda sent: opened_in_explain(self.state, choose(self._listed, sent)),
        }
        for check in self._checks.values():
            actions |= check.actions()
        return actions

    def quoted_rules(self) -> list[Rule]:
        return [rule for finding in self._listed for rule in finding.rules]

    def draw(self) -> Pane:
        chosen = self._chosen
        if isinstance(chosen, Check):
            page = self.cache.get("check page", chosen.every_input(), chosen.page)
        elif chosen is None:
            page = Page(
                "Can it be trusted?", self._nothing_found() if findings_job(self).done else ""
            )
        else:
            finding = self._listed[chosen]
            page = self.cache.get(
                "check page", (finding,), lambda: finding_page(self, finding, chosen)
            )
        return [Columns([[self._checklist()], page.pane()], widths=(1, 2.9))]

    def _checklist(self) -> Checklist:
        chosen, checks, search = self._chosen, self._checks, findings_job(self)
        opened = list(checks).index(chosen.name) if isinstance(chosen, Check) else None
        opened = len(checks) + chosen if isinstance(chosen, int) else opened
        titles = [*(c.shown_title for c in checks.values()), *(f.title for f in self._listed)]
        entries = [Entry(title, k, selected=k == opened) for k, title in enumerate(titles)]
        first, last = len(checks), len(checks) + len(self.findings)
        note = "" if self.findings else "Nothing stands out." if search.value else "Looking…"
        sections = [
            Section("Checks", entries[:first], self._without_y()),
            Section("Findings", entries[first:last], note),
            Section("Milder weak spots", entries[last:]),
            Section("No weak spots", [], self._no_weak_spots()),
        ]
        return Checklist([section for section in sections if section.items or section.note])

    def _without_y(self) -> str:
        """Return what is not checked for want of outcomes, if anything."""
        data = self.state.lime.explainer.data
        if not (problem := why_no_outcomes(data)):
            return ""
        if data.scorer is None and data.model.outputs.task in ("classifier", "regressor"):
            return (
                "Pass the true outcomes as y to see how often it is right, where it errs, what "
                "leaks, and which features help."
            )
        return f"A search for errors and leaks {problem}"

    def _no_weak_spots(self) -> str:
        if self.state.compared or not findings_job(self).done:
            return ""
        weak = weak_spots_job(self).value
        return weak.verdict if weak else ""

    def _nothing_found(self) -> str:
        if self._without_y():
            return "No twin features were found. Errors and leaks were not looked for."
        return "The checks found no leak, no serious weak spot and no feature that does not help."

    def report_topics(self) -> list[Topic]:
        """Return the findings, how good the model is, which features help, and the open check."""
        findings_job(self).finish()
        checks, topics = self._checks, [self._findings_topic()]
        for check in checks.values():
            is_open = self.state.choices["check"] == check.name
            if isinstance(check, DecisionsCheck) and (is_open or check.has_y or self.state.cutoff):
                check.finish_jobs()
                topics.append(check.topic())
            elif isinstance(check, OutcomesCheck) and (is_open or "decisions" not in checks):
                check.finish_jobs()
                topics.append(check.page().topic())
            elif isinstance(check, ImportanceCheck) and (is_open or check.has_loss):
                check.finish_jobs()
                topics.append(check.page(_REPORTED_FEATURES).topic())
        return topics

    def _findings_topic(self) -> Topic:
        heading, chosen, listed = "What should you be careful of?", self._chosen, self._listed
        limits = self._no_weak_spots()
        if self._without_y():
            limits = "With no outcomes to compare with, errors and leaks were not looked for."
        blocks: list[Block | None] = [Sentence(finding.sentence) for finding in self.findings]
        # An effect that differs between groups is worth knowing, but is no reason for doubt.
        doubts = [finding.sentence for finding in self.findings if finding.kind != "split"]
        summary = " ".join(doubts[:_SUMMARIZED_FINDINGS]) or self._nothing_found()
        topic = Topic(heading, blocks or [Sentence(summary)], summary=summary, method=limits)
        position = chosen if isinstance(chosen, int) else 0 if self.findings else None
        if position is None or self.state.compared:
            return topic
        page = finding_page(self, listed[position], position)
        blocks[position : position + 1] = page.topic().blocks
        return replace(topic, blocks=blocks, method=" ".join([*page.details, limits]).strip())
