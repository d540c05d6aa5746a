"""A result's section of a report: a question, its answer, the chart, and the method."""

import re
from collections.abc import Sequence

from pdlime_widgets.charts import html
from pdlime_widgets.core.formatting import join_words
from pdlime_widgets.report.layout import sentence_and_picture
from pdlime_widgets.report.page import Section
from pdlime_widgets.report.redaction import Redactor, why_withheld
from pdlime_widgets.results import sentences
from pdlime_widgets.results.base import Result, as_html
from pdlime_widgets.results.counterfactuals import CounterfactualSet, CounterfactualSummary
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.curve_set import CurveSet
from pdlime_widgets.results.explanation import Explanation
from pdlime_widgets.results.gap import Gap
from pdlime_widgets.results.observed import Observed
from pdlime_widgets.results.pick import Pick
from pdlime_widgets.results.summary import Summary
from pdlime_widgets.results.surface import Surface

_MOST_IN_SUMMARY = 5
_METHODS = {
    "model": "by calling the model",
    "trees": "by reading the model's trees",
    "linear": "by reading the model's coefficients",
}


def result_section(result: Result) -> Section:
    how_made = [_how_made(result)]
    if reason := why_withheld(result):
        return Section(html.paragraph(reason), how_made=how_made)
    result = Redactor()(result)
    heading, sentence, method = _words(result)
    return Section(
        sentence_and_picture(sentence, as_html(result, exported=True)),
        heading,
        finding=sentence,
        footnote=method if sentence == result.summary else f"{method} {result.summary}",
        how_made=how_made,
        reveals=["All that its picture shows."],
    )


def summary_section(sections: Sequence[Section]) -> list[Section]:
    """Return a summary of several results, unless the page opens with something of the user's."""
    lines = [(section.title, section.finding) for section in sections if section.finding]
    has_summary = len(lines) > 1 and sections[0].finding
    return [Section("", summary=lines[:_MOST_IN_SUMMARY])] if has_summary else []


def _words(result: Result) -> tuple[str, str, str]:
    """Return a result's heading, its sentence in plain words, and the name of its method."""
    match result:
        case Curve():
            heading = f"How does {result.axis.name} change the prediction?"
            return heading, sentences.curve_sentence(result), _curve_method(result)
        case CurveSet():
            first = next(iter(result.curves.values()))
            each = "class" if result.class_quantity else "group" if result.overall else "model"
            heading = f"How does {first.axis.name} act for each {each}?"
            return heading, sentences.curves_sentence(result), _curve_method(first)
        case Surface():
            heading = f"How do {join_words(axis.name for axis in result.axes)} act together?"
            return heading, sentences.surface_sentence(result), "Two-way partial dependence."
        case Explanation():
            said = sentences.prediction_sentence(result), sentences.reasons_sentence(result)
            method = "Shapley values." if result.kernel == "shapley" else "LIME weights."
            return "Why this prediction?", " ".join(said), method
        case Observed():
            heading = f"Does the model match what happened, along {result.curve.axis.name}?"
        case Summary():
            heading = "What drives the predictions?"
        case Pick():
            heading = "Which cases are typical?"
        case Gap():
            heading = f"Why do {join_words(result.titles)} differ?"
        case CounterfactualSet():
            heading = "What would change this prediction?"
        case CounterfactualSummary():
            heading = "What would change these predictions?"
        case _:
            heading = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", type(result).__name__).capitalize()
    return heading, result.summary, ""


def _curve_method(curve: Curve) -> str:
    return "Accumulated local effects (ALE)." if curve.accumulated else "Partial dependence."


def _how_made(result: Result) -> str:
    if isinstance(result, CurveSet) and len({c.method for c in result.curves.values()}) > 1:
        each = (f"for {result.titles[k]} {_METHODS[c.method]}" for k, c in result.curves.items())
        return f"Worked out {join_words(each)}."
    return f"Worked out {_METHODS[result.method]}."
