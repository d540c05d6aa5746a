"""The real rows' outcomes against their predictions: by the prediction, or along a feature."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

from pdlime_widgets.analyses.dependence import partial_dependence
from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.diagnostics.observed import (
    Scored,
    calibration,
    observed,
    why_no_outcomes,
)
from pdlime_widgets.analyses.diagnostics.wording import calibration_sentence, observed_sentence
from pdlime_widgets.charts.checks import calibration_chart
from pdlime_widgets.charts.groups import marks_chart, observed_marks, predicted_marks
from pdlime_widgets.core.progress import finish
from pdlime_widgets.data.table import Feature
from pdlime_widgets.results.observed import Observed
from pdlime_widgets.ui import controls
from pdlime_widgets.ui.blocks import Plot
from pdlime_widgets.ui.explorer.views.check.page import Check, Page
from pdlime_widgets.ui.explorer.views.check.searches import scored_job
from pdlime_widgets.ui.jobs import Job
from pdlime_widgets.ui.parsing import choose
from pdlime_widgets.ui.view import Actions, Changes

_MOST_MENU_FEATURES = 2_000
_METHOD = (
    "Each dot is the mean outcome of a group of real rows, with its 95% interval. The sentence "
    "names a gap only if it is beyond chance, allowing for the number of groups."
)


class OutcomesCheck(Check):
    """The rows are grouped along the feature ``outcomes_along``, or with None by prediction."""

    name, title = "outcomes", "Does it match the outcomes?"
    settings: ClassVar = {"outcomes_along": None}

    @property
    def applies(self) -> bool:
        data = self.state.pd.context.data
        gives_only_decisions = (
            data.model.outputs.classifies and data.model.outputs.measure != "probability"
        )
        return not why_no_outcomes(data) and not gives_only_decisions

    def checked_settings(self, changes: Changes) -> Changes:
        if "outcomes_along" not in changes:
            return {}
        key = changes["outcomes_along"]
        return {"outcomes_along": key if key is None else self.state.table.feature(key).key}

    def jobs(self) -> Sequence[Job]:
        return [scored_job(self)]

    def inputs(self) -> tuple[Any, ...]:
        return (self.state.pd.target,)

    def actions(self) -> Actions:
        def group_along(sent: Any) -> Changes:
            return {"outcomes_along": choose([None, *(f.key for f in self._features())], sent)}

        return {"outcomes_along": group_along}

    def page(self) -> Page:
        state, feature, features = self.state.pd, self._feature, self._features()
        names = ["the prediction", *(each.name for each in features)]
        chosen = 0 if feature is None else 1 + features.index(feature)
        page = Page(self.title, controls=[controls.select("outcomes_along", "By", names, chosen)])
        if (scored := scored_job(self).value) is None:
            return page
        context = replace(state.context, target=state.target, progress=False)
        if context.output != state.overview_context.output:
            scored = finish(Scored.of(context, "Check"))
        details = [_METHOD, *map(str, scored.notices)]
        if feature and (bins := self.redact(outcomes_along(context, feature, scored))):
            sentence, plot = observed_sentence(bins), outcomes_plot(bins)
            return replace(page, sentence=sentence, evidence=[plot], details=details)
        groups = calibration(scored, context.data.exposure is not None)
        sentence = calibration_sentence(groups, scored)
        chart = calibration_chart(
            groups.predicted, groups.observed, groups.low, groups.high, scored.quantity
        )
        plot, details = (
            Plot(replace(chart, summary=sentence)),
            ["This is a calibration plot.", *details],
        )
        return replace(page, sentence=sentence, evidence=[plot], details=details)

    @property
    def _feature(self) -> Feature | None:
        key = self.state.choices["outcomes_along"]
        return None if key is None else self.state.table.feature(key)

    def _features(self) -> list[Feature]:
        listed = self.state.table.features[:_MOST_MENU_FEATURES]
        return list(dict.fromkeys(filter(None, [*listed, self._feature])))


def outcomes_along(context: PDContext, feature: Feature, scored: Scored) -> Observed:
    curve = partial_dependence.curve(context, feature)
    return observed(context, context.table.column_of(feature), curve, scored)


def outcomes_plot(bins: Observed) -> Plot:
    """Return the outcomes and the predictions alone, without the feature's curve."""
    marks = [*predicted_marks(bins), *observed_marks(bins)]
    chart = marks_chart(bins.curve, marks, bins.quantity, bins.scale)
    return Plot(replace(chart, summary=observed_sentence(bins)))
