"""What a widget's header says of a model, and which rows its table calls mistakes."""

import pdlime_widgets as pw
from tests.widgets.screens import mistaken_rows, shown


def header(model, X, y=None, **options):
    """Return the line on what the model is, and the line on its score."""
    widget = pw.LimeWidget(model, X, y, n_samples=64, **options)
    _, reading, *score = shown(widget, "controls", "head")[0]["about"]
    widget.close()
    return reading, score[-1].removeprefix("Score: ") if score else ""


def mistakes(model, X, y, **options):
    widget = pw.LimeWidget(model, X, y, n_samples=64, **options)
    rows = mistaken_rows(widget)
    widget.close()
    return rows
