"""Words a result's notices for the screen, where controls take the place of advice about code."""

from collections.abc import Iterable, Sequence

from pdlime_widgets.core.notices import Notice
from pdlime_widgets.ui.blocks import Notices, ShownNotice
from pdlime_widgets.ui.controls import Control

_ADVICE_ON_CONTROLS = {
    "sparse": "Choose one under Value to read it.",
    "low_fidelity": "Try more weights or a narrower kernel, under Options.",
    "few_samples": "A wider kernel, under Options, may help.",
}

_FIXED_ONLY_IN_CODE = (
    "empty_column",
    "miscalibrated",
    "numbers_as_text",
    "one_hot",
    "tokens",
    "unknown_output",
    "unseen_level",
)
"""No control can fix these, so a widget keeps their advice about code."""


def notices_without_advice(notices: Iterable[Notice]) -> Notices:
    """Return the findings alone, for a pane that lacks the controls which the advice names."""
    return Notices([ShownNotice(notice.code, notice.finding) for notice in notices])


def notices_with_advice(notices: Iterable[Notice], remedies: Sequence[Control] = ()) -> Notices:
    """Return the notices with advice. The first one on correlated features gets the buttons."""
    items, buttons = [], {"correlated": remedies}
    for notice in notices:
        code, text, advice = notice.code, notice.finding, ""
        if notice.message != notice.finding:
            text = notice.message if code in _FIXED_ONLY_IN_CODE else text
            advice = _ADVICE_ON_CONTROLS.get(code, "")
        items.append(ShownNotice(code, text, advice, buttons.pop(code, ())))
    return Notices(items)
