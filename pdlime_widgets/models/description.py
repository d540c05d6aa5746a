"""What a model was taken to be, in one line that its user can check."""

import numpy as np

from pdlime_widgets.core.formatting import count_of, format_value, join_words
from pdlime_widgets.models.model import Model
from pdlime_widgets.models.model_data import ModelData

_NAMED = 3


def reading(model: Model, data: ModelData | None = None) -> str:
    """Return its task, outputs, link and decision, and how the columns of ``data`` were taken."""
    outputs, adapter = model.outputs, model.adapter
    what = outputs.task.capitalize()
    if outputs.task == "classifier" and len(outputs) <= _NAMED:
        what += f" of {join_words(f'“{name}”' for name in outputs.names)}"
    elif len(outputs) > 1:
        nouns = {"classifier": "classes", "clusterer": "clusters"}
        what += f" with {len(outputs):,} {nouns.get(outputs.task, 'outputs')}"
    measure: str = outputs.measure
    if outputs.task == "outlier detector" and measure == "prediction":
        measure = "−1 for an outlier, else 1"
    elif adapter.quantiles and measure == "prediction":
        measure = f"quantile {join_words(map(format_value, adapter.quantiles))}"
    elif measure == "share":
        measure = "share of rows predicted as each"
    measure += f" of {adapter.outcome}" * bool(adapter.outcome)
    facts = [f"{measure}{' from logits' * bool(adapter.logits)}"]
    facts += [f"{adapter.link} link"] * bool(adapter.link and not outputs.classifies)
    facts += [_decision(model)] * (outputs.task == "classifier" and outputs.measure != "share")
    facts += ["answers vary"] * bool(model.unsteady)
    return f"{what}: {'; '.join(facts + (_columns(data) if data else []))}"


def _decision(model: Model) -> str:
    outputs, adapter = model.outputs, model.adapter
    if model.threshold is not None:
        name = outputs.names[outputs.position(model.target)]
        return f"“{name}” from a probability of {format_value(model.threshold, 3)}"
    if adapter.decide is None:
        return "the likeliest class wins" if outputs.bounded else "the highest score wins"
    if adapter.cutoff is None:
        return "its own predict decides"
    value, measure, label = adapter.cutoff
    name = outputs.names[outputs.position(label)]
    return f"“{name}” from a {measure} of {format_value(value, 3)}"


def _columns(data: ModelData) -> list[str]:
    table, facts = data.table, [count_of(data.table.inputs.n_columns, "column")]
    merged = np.flatnonzero(np.bincount(table.sources[table.sources >= 0]) > 1).tolist()
    codes = [j for j in sorted(table.encoded) if table.container.series(j).dtype.kind in "iuf"]
    for columns, words in ((merged, "one-hot"), (codes, "as categories")):
        names = [table.names[j] for j in columns[:_NAMED]]
        more = [f"{len(columns) - _NAMED:,} more"] * (len(columns) > _NAMED)
        facts += [f"{join_words(names + more)} {words}"] if names else []
    facts += ["per unit of exposure"] * (data.exposure is not None)
    if table.offset is not None:
        same = not np.ptp(table.offset)
        facts.append(f"offset {format_value(table.offset[0], 3)}" if same else "each row's offset")
    return facts
