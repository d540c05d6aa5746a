"""How far each feature moves the predictions, beside how much it helps to get them right."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from pdlime_widgets.analyses.dependence.classes import coverage_note
from pdlime_widgets.analyses.dependence.permutation import (
    LossImportance,
    loss_importance,
    why_no_loss,
)
from pdlime_widgets.analyses.diagnostics.unhelpful import Unhelpful
from pdlime_widgets.charts.checks import importance_chart
from pdlime_widgets.core.formatting import count_of, format_number, join_words
from pdlime_widgets.core.options import check_count, check_flag, check_text
from pdlime_widgets.core.progress import Steps, stage
from pdlime_widgets.core.units import MINUS, Units
from pdlime_widgets.data.table import Feature
from pdlime_widgets.results.base import Z_95
from pdlime_widgets.results.curve_set import CurveSet
from pdlime_widgets.results.sentences import drivers_sentence, units_of
from pdlime_widgets.ui import controls
from pdlime_widgets.ui.blocks import Entry, Sentence
from pdlime_widgets.ui.explorer.tabs.base import NO_MATCH, PAGE_SIZE
from pdlime_widgets.ui.explorer.tabs.features import by_importance, curves_job
from pdlime_widgets.ui.explorer.tabs.weights import global_weights_job
from pdlime_widgets.ui.explorer.views.check.blocks import BarTable
from pdlime_widgets.ui.explorer.views.check.page import Check, Page, in_explain
from pdlime_widgets.ui.explorer.views.check.searches import survey_job
from pdlime_widgets.ui.jobs import Job
from pdlime_widgets.ui.parsing import as_text, choose
from pdlime_widgets.ui.view import Actions, Changes, flag_actions

_FEATURES_WITHOUT_SEARCH = 30
_EFFECT = "Moves a prediction by"
_TRAINING_ROWS = "If the model was fitted on these rows, even a useless feature seems to help."


@dataclass(frozen=True)
class _Measure:
    """A column of the table. A feature that it lacks has no bar."""

    title: str
    values: dict[Feature, float]
    write: Callable[[float], str]
    margins: dict[Feature, float] | None = None

    def text(self, feature: Feature) -> str:
        """Return the feature's number, unless its interval includes zero and it could mislead."""
        if feature not in self.values:
            return "–"
        value, margin = self.values[feature], (self.margins or {}).get(feature, 0)
        return "within chance" if abs(value) < margin else self.write(value)


class ImportanceCheck(Check):
    """``other_importances`` adds the mean LIME weights and the model's own measure."""

    name, title = "importance", "Which features help?"
    settings: ClassVar = {"other_importances": False, "importance_find": "", "importance_page": 0}

    @property
    def has_loss(self) -> bool:
        data = self.state.pd.context.data
        if why_no_loss(data) or data.scorer is None:
            return False
        return bool(np.count_nonzero(~np.isnan(data.scorer.truth)) > 1)

    @property
    def shown_title(self) -> str:
        return self.title if self.has_loss else "Which features matter?"

    def checked_settings(self, changes: Changes) -> Changes:
        new = {
            **self.state.choices,
            **({"importance_page": 0} if "importance_find" in changes else {}),
            **changes,
        }
        return {
            "other_importances": check_flag("other_importances", new["other_importances"]),
            "importance_find": check_text("importance_find", new["importance_find"]),
            "importance_page": check_count("importance_page", new["importance_page"], least=0),
        }

    def jobs(self) -> Sequence[Job]:
        jobs: list[Job] = [curves_job(self)]
        if self.has_loss:
            jobs += [self._loss_job(), survey_job(self)]
        return (
            [*jobs, global_weights_job(self)] if self.state.choices["other_importances"] else jobs
        )

    def inputs(self) -> tuple[Any, ...]:
        return ()

    def actions(self) -> Actions:
        return {
            **flag_actions("other_importances"),
            "importance_find": lambda sent: {"importance_find": as_text(sent)},
            "importance_page": lambda sent: {"importance_page": choose(range(10_000), sent)},
            "curve_of": lambda sent: in_explain(feature=choose(self.state.table.keys, sent)),
        }

    def page(self, most: int = PAGE_SIZE) -> Page:
        choices, curves = self.state.choices, curves_job(self)
        if not curves.done or not curves.value:
            return Page(self.shown_title)
        query = choices["importance_find"]
        matches = [f for f in by_importance(curves.value) if query.casefold() in f.name.casefold()]
        page = min(choices["importance_page"], max(len(matches) - 1, 0) // PAGE_SIZE)
        shown = matches[page * PAGE_SIZE :][:most]
        search = controls.search("importance_find", "Find a feature", query)
        is_long = query or len(curves.value) > _FEATURES_WITHOUT_SEARCH
        return Page(
            self.shown_title,
            self._sentence(),
            [
                _table(self._measures(), shown, "curve_of")
                if shown
                else Sentence(NO_MATCH, "muted"),
                Sentence(_TRAINING_ROWS, "muted") if self.has_loss else None,
            ],
            self._details(),
            controls=[
                search if is_long else None,
                *controls.pager("importance_page", page, PAGE_SIZE, len(matches)),
            ],
            more=[
                controls.checkbox(
                    "other_importances",
                    "LIME's and the model's own measures",
                    choices["other_importances"],
                )
            ],
        )

    def _loss_job(self) -> Job[LossImportance | None]:
        context, curves = self.state.pd.overview_context.in_steps(), curves_job(self)

        def steps() -> Steps[LossImportance]:
            yield from curves.finish_as_stage(0, 0.2)
            leading = list(by_importance(curves.value))[:PAGE_SIZE]
            return (yield from stage(loss_importance(context, leading), 0.2, 1))

        return self.job("Shuffling features", [curves], steps)

    @property
    def _losses(self) -> LossImportance | None:
        return self._loss_job().value if self.has_loss else None

    def _measures(self) -> list[_Measure]:
        curves = curves_job(self).value
        effects = {feature: size for feature, (_, size) in curves.items()}
        units = Units(units_of(next(iter(curves.values()))[0]).percent, max(effects.values()) or 1)
        measures = [_Measure(_EFFECT, effects, units.amount)]
        if self.has_loss:
            measures.append(_loss_measure(self._losses))
        if self.state.choices["other_importances"] and (weights := global_weights_job(self).value):
            means = {f: float(weights.summary.mean_weights[f.position]) for f in curves}
            measures.append(_Measure("Mean size of its LIME weight", means, units.amount))
            if weights.builtin_importance:
                title, shares = weights.builtin_importance
                by_feature = {f: float(shares[f.position]) for f in curves}
                measures.append(_Measure(title, by_feature, Units(percent=True).value))
        return measures

    def _sentence(self) -> str:
        curves, losses = curves_job(self).value, self._losses
        first, _ = next(iter(curves.values()))
        quantity = "prediction" if isinstance(first, CurveSet) else first.quantity
        if losses is None:
            sizes = [size for _, size in curves.values()]
            return drivers_sentence([feature.name for feature in curves], sizes, quantity)
        sentence = "In these rows, no feature helps by more than chance could explain."
        if (is_clear := losses.importance > Z_95 * losses.stderr).any():
            best = int((losses.importance * is_clear).argmax())
            feature, measure = losses.features[best], _loss_measure(losses)
            rise = measure.write(measure.values[feature]).removeprefix("+")
            sentence = (
                f"{feature.name} helps most: with its values shuffled, the error rises by {rise}."
            )
        if (survey := survey_job(self).value) and survey.unhelpful:
            names = [each.feature.name for each in survey.unhelpful]
            verbs = (
                "moves the predictions but does"
                if len(names) == 1
                else "move the predictions but do"
            )
            sentence += f" {join_words(names)} {verbs} not help."
        return sentence

    def _details(self) -> list[str]:
        state, losses = self.state.pd, self._losses
        details = [
            "The first column is the standard deviation of each feature's partial dependence.",
            coverage_note(state.overview_context),
        ]
        if losses is not None:
            rows, baseline = count_of(losses.n_rows, "row"), format_number(losses.baseline, 3)
            details.append(
                f"The second is its permutation importance on {rows}, with a 95% interval. The "
                f"error is the {losses.loss}, which is {baseline} with nothing shuffled."
            )
            details.append(losses.caveat)
            if len(losses.features) < len(state.table.features):
                details.append(f"Only the first {len(losses.features)} features are shuffled.")
        if self.state.choices["other_importances"] and (weights := global_weights_job(self).value):
            details.append(
                f"LIME weights{' of groups' * self.state.lime.grouped} are averaged over "
                f"{count_of(weights.summary.explained, 'row')}; "
                "one that cannot be told from zero counts as zero."
            )
        return list(filter(None, details))


def unhelpful_table(unhelpful: Unhelpful, *, can_open: bool) -> BarTable:
    """Return the table of the features that were tested, with the one that failed marked."""
    effects = dict(unhelpful.effects)
    measures = [_Measure(_EFFECT, effects, unhelpful.units.amount), _loss_measure(unhelpful.losses)]
    return _table(measures, list(effects), "curve_of" if can_open else None, unhelpful.feature)


def _table(
    measures: Sequence[_Measure],
    features: Sequence[Feature],
    action: str | None,
    marked: Feature | None = None,
) -> BarTable:
    """Return the bars of these features. Each column's axis is that of all the features."""
    names, charts = [feature.name for feature in features], []
    for measure in measures:
        values, margins = measure.values, measure.margins or {}
        ends = [0, *(v + side * margins.get(f, 0) for f, v in values.items() for side in (-1, 1))]
        bars, errors = (np.array([each.get(f, 0) for f in features]) for each in (values, margins))
        charts.append(importance_chart(measure.title, names, bars, errors, (min(ends), max(ends))))
    items = [
        Entry(
            f.name,
            f.position,
            selected=f == marked,
            numbers=[measure.text(f) for measure in measures],
        )
        for f in features
    ]
    return BarTable(items, charts, action=action, subject=names[0])


def _loss_measure(losses: LossImportance | None) -> _Measure:
    """Return the rises as shares of the model's error, unless they dwarf it."""
    title = "Error added by shuffling it"
    if losses is None:
        return _Measure(title, {}, str)
    largest = float(np.abs(losses.importance).max())
    is_relative = losses.baseline > largest / 1000
    unit = losses.baseline if is_relative else 1.0
    values = dict(zip(losses.features, (losses.importance / unit).tolist(), strict=True))
    margins = dict(zip(losses.features, (Z_95 * losses.stderr / unit).tolist(), strict=True))

    def write(value: float) -> str:
        if not is_relative:
            return Units(False, largest or 1).signed(value)
        percent = round(100 * value, 1 if abs(value) < 0.03 else 0)
        return f"{'+' if percent > 0 else MINUS if percent < 0 else ''}{abs(percent):,g}%"

    return _Measure(title, values, write, margins)
