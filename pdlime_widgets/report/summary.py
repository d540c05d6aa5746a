"""What a widget's report says first: what drives the model, how good it is, and what to watch."""

from collections.abc import Mapping

import numpy as np

from pdlime_widgets.analyses.dependence.overview import importance
from pdlime_widgets.charts.weights import ranking_chart
from pdlime_widgets.core.formatting import count_of, join_words
from pdlime_widgets.data.table import Feature
from pdlime_widgets.models.instance_set import InstanceSet
from pdlime_widgets.models.scoring import Score
from pdlime_widgets.results import sentences
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.curve_set import CurveSet
from pdlime_widgets.ui.blocks import Entry, Notices, Pane, Ranking, Sentence, Toolbar, every_block
from pdlime_widgets.ui.instance_table import ComparedRows
from pdlime_widgets.ui.topics import HOW_GOOD, Topic
from pdlime_widgets.ui.weights.state import LimeState

_MOST_DRIVERS = 10
_MOST_CAUTIONS = 2


def drivers_topic(
    importances: Mapping[Feature, float], curves: Mapping[Feature, Curve | CurveSet]
) -> Topic:
    """Return the features that matter most, as bars. ``curves`` are those that may be shown."""
    features = sorted(importances, key=lambda feature: -importances[feature])
    sizes, names = [importances[f] for f in features], [f.name for f in features]
    result = next(iter(curves.values()))
    units = sentences.units_of(result)
    quantity = "prediction" if isinstance(result, CurveSet) else result.quantity
    summary = sentences.drivers_sentence(names, sizes, quantity)
    if sizes[0] > 0 and (top := curves.get(features[0])) is not None:
        summary += f" {_plain_sentence(top)}"

    sentence = summary
    if sizes[0] > 0:
        others = [f"{names[k]} by {units.amount(sizes[k])}" for k in (1, 2) if k < len(names)]
        first = f"{names[0]} typically moves the {quantity} by {units.amount(sizes[0])}"
        sentence = f"{join_words([first, *others])}."
    shown = features[:_MOST_DRIVERS]
    title = f"How far it typically moves the {quantity}{', in points' * units.percent}"
    chart = ranking_chart(title, names[: len(shown)], np.array(sizes[: len(shown)]), sizes[0] or 1)
    entries = [
        Entry(f.name, f.position, numbers=[units.signed(importances[f]).removeprefix("+")])
        for f in shown
    ]
    method = (
        "Each bar is the standard deviation of the feature's partial dependence over the rows"
        f"{', averaged over the classes' * isinstance(result, CurveSet)}. It describes the model, "
        "and does not show cause and effect."
    )
    if len(shown) < len(features):
        method += f" These are the {len(shown)} largest."
    bars = Ranking(entries, [chart], action="feature")
    return Topic(
        "Which features matter most?",
        [Sentence(sentence), bars],
        summary=summary,
        question="What drives the model?",
        method=method,
    )


def compared_drivers_topic(curves: Mapping[Feature, CurveSet]) -> Topic:
    """Return the summary of what drives each of several models, given every feature's curves."""
    first, names = next(iter(curves.values())), [feature.name for feature in curves]
    lines = []
    for model, curve in first.curves.items():
        sizes = [importance(of_feature.curves[model]) for of_feature in curves.values()]
        sentence = sentences.drivers_sentence(names, sizes, curve.quantity)
        lines.append(f"{first.titles[model]}: {sentence}")
    return Topic("What drives them?", (), summary="\n".join(lines))


def _plain_sentence(result: Curve | CurveSet) -> str:
    if isinstance(result, CurveSet):
        return sentences.curves_sentence(result)
    return sentences.curve_sentence(result)


def instance_topic(state: LimeState) -> Topic:
    """Return the summary of one instance, for a report that has no curves to speak of."""
    result = state.result
    summary = f"{sentences.prediction_sentence(result)} {sentences.reasons_sentence(result)}"
    return Topic(f"Why does {state.name} get its prediction?", (), summary=summary)


def score_topic(instances: InstanceSet) -> Topic:
    """Return the summary of how well each model predicts."""
    if not isinstance(instances, ComparedRows):
        return Topic(HOW_GOOD, (), summary=_score_sentence(instances.score))
    scores = {model.title: model.context.data.score for model in instances.compared.models}
    summary = "\n".join(f"{title}: {score.sentence}" for title, score in scores.items() if score)
    return Topic("How good are they?", (), summary=summary or _score_sentence(None))


def _score_sentence(score: Score | None) -> str:
    return score.sentence if score else "That is unknown, as no outcomes were scored."


def subject_topic(instances: InstanceSet, head: Pane) -> Topic:
    """Return what the header says of the model and the data, and the summary does not."""
    count, score = count_of(len(instances), instances.noun), instances.score
    about = (line for block in head if isinstance(block, Toolbar) for line in block.about or ())
    lines = [line for line in about if line not in (count, score and score.sentence)]
    caveat = " Its score is too kind if it was fitted on them." if score else ""
    others = [block for block in head if not isinstance(block, Toolbar)]
    return Topic(
        "What was examined?",
        [Sentence(f"{instances.name}, on {count}.{caveat}"), *others],
        method=" ".join(line if line.endswith(".") else f"{line}." for line in lines),
    )


def notices_topic(*panes: Pane) -> Topic:
    """Return the summary of the panes' notices, for a widget that looks for no findings."""
    notices = (b for pane in panes for b in every_block(pane) if isinstance(b, Notices))
    findings = list(dict.fromkeys(item.finding for block in notices for item in block.items))
    return Topic("What should you be careful of?", (), summary=" ".join(findings[:_MOST_CAUTIONS]))
