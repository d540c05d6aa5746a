"""The background searches behind the findings. Only that for weak spots follows the threshold."""

from dataclasses import replace
from functools import partial

import numpy as np

from pdlime_widgets.analyses.comparison.differences import findings_of
from pdlime_widgets.analyses.diagnostics.findings import Finding, Survey
from pdlime_widgets.analyses.diagnostics.observed import Scored, why_no_outcomes
from pdlime_widgets.analyses.diagnostics.weak_spots import WeakSpots
from pdlime_widgets.core.progress import Steps, stage
from pdlime_widgets.ui.curves.compared import ComparedCurves
from pdlime_widgets.ui.explorer.component import Component
from pdlime_widgets.ui.explorer.tabs.features import curves_job
from pdlime_widgets.ui.jobs import Job

_LABEL = "Looking for findings"


def scored_job(component: Component) -> Job[Scored | None]:
    """Return the job that predicts the rows with a known outcome. Its value is None without y."""
    state = component.state.pd

    def steps() -> Steps[Scored | None]:
        context = state.overview_context
        return None if why_no_outcomes(context.data) else (yield from Scored.of(context, "Check"))

    return component.job("Comparing with the outcomes", [state.overview_target], steps)


def survey_job(component: Component) -> Job[Survey | None]:
    context = component.state.pd.overview_context
    curves, scored = curves_job(component), scored_job(component)

    def steps() -> Steps[Survey]:
        yield from curves.finish_as_stage(0, 0.3)
        yield from scored.finish_as_stage(0.3, 0.4)
        effects = {feature: size for feature, (_, size) in curves.value.items()}
        return (yield from stage(Survey.of(context, effects, scored.value), 0.4, 1))

    return component.job("Surveying the model", [curves, scored], steps)


def weak_spots_job(component: Component) -> Job[WeakSpots | None]:
    state, scored, cutoff = component.state.pd, scored_job(component), component.state.cutoff

    def steps() -> Steps[WeakSpots | None]:
        yield from scored.finish_as_stage(0, 0.2)
        if (rows := scored.value) is None:
            return None
        if cutoff and rows.probabilities is not None:
            rows = replace(rows, decided=cutoff.decide(rows.probabilities).astype(np.intp))
        return (yield from stage(WeakSpots.among(state.overview_context, rows), 0.2, 1))

    return component.job("Looking for weak spots", [scored, cutoff], steps)


def findings_job(component: Component) -> Job[tuple[list[Finding], list[Finding]] | None]:
    """Return the job that gives the findings, and then the weak spots that are not among them."""
    curves = component.state.curves
    if isinstance(curves, ComparedCurves):

        def of_each_model() -> Steps[tuple[list[Finding], list[Finding]]]:
            return (yield from findings_of(curves.compared, curves.output, curves.differences)), []

        return component.job(_LABEL, [curves.output], of_each_model)
    survey, weak = survey_job(component), weak_spots_job(component)

    def steps() -> Steps[tuple[list[Finding], list[Finding]]]:
        yield from survey.finish_as_stage(0, 0.8)
        yield from weak.finish_as_stage(0.8, 1)
        assert survey.value is not None
        findings = survey.value.findings(weak.value)
        spots = weak.value.spots if weak.value else []
        others = (spot for spot in spots if all(f.evidence is not spot for f in findings))
        return findings, list(map(partial(Finding.of, survey.value.context), others))

    job = component.job(_LABEL, [survey, weak], steps)
    # After the threshold has moved, the last result stays until the next one is there.
    latest: list = component.cache.get("latest findings", [survey], lambda: [None])
    latest[0] = job.value = job.value or latest[0]
    return job
