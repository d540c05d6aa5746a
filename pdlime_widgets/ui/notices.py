"""Decides which of a result's notices a pane shows, and which it lists under Details.

A pane shows only those that may change its conclusion, the gravest first. Buttons take the place
of their advice about code.
"""

from collections.abc import Collection, Iterable, Sequence

from pdlime_widgets.core.notices import Notice
from pdlime_widgets.ui.blocks import Notices, ShownNotice
from pdlime_widgets.ui.controls import Control, button

_ROUTINE = ("sampled_rows", "tokens")
"""Notices with these codes are always minor."""

_GRAVEST_FIRST = (
    "out_of_range",
    "unusual",
    "empty_column",
    "unseen_level",
    "unsteady",
    "miscalibrated",
    "weak_model",
)
"""These come before the notices about a method. Those on an edit lead, as the user just made it."""

_PLAIN_ADVICE = {
    "empty_column": "Check how the table was loaded or joined.",
    "unseen_level": "Check that it is written as it was in training.",
    "weak_model": "Improve the model first.",
}

_FIXED_ONLY_IN_CODE = (
    "miscalibrated",
    "numbers_as_text",
    "one_hot",
    "tokens",
    "unknown_output",
    "unseen_level",
    "unsteady",
)
"""No control can fix these, so Details has their advice about code."""

_USE_SHAPLEY = button("kernel", "Use Shapley", 1)


def notices_without_advice(notices: Iterable[Notice], *, said: Collection[Notice] = ()) -> Notices:
    """Return the findings alone, for a pane that has no controls to remedy them.

    ``said`` are the notices of another pane on the same screen, which are not repeated.
    """
    return Notices([ShownNotice(each.code, each.finding) for each in _major(notices, said)])


def notices_with_advice(
    notices: Iterable[Notice], remedies: Sequence[Control] = (), *, said: Collection[Notice] = ()
) -> Notices:
    """Return the notices with their remedies. The first on related features gets ``remedies``."""
    buttons = {"correlated": remedies, "low_fidelity": [_USE_SHAPLEY]}
    return Notices(
        [
            ShownNotice(n.code, n.finding, _PLAIN_ADVICE.get(n.code, ""), buttons.pop(n.code, ()))
            for n in _major(notices, said)
        ]
    )


def notice_details(notices: Iterable[Notice], *, said: Collection[Notice] = ()) -> list[str]:
    """Return the lines for a pane's Details: its minor notices, and remedies that need code."""
    lines = []
    for notice in _new(notices, said):
        if _is_minor(notice):
            lines.append(notice.finding)
        if notice.code in _FIXED_ONLY_IN_CODE and notice.advice:
            lines.append(f"In Python, {notice.advice}")
    return list(dict.fromkeys(lines))


def _is_minor(notice: Notice) -> bool:
    return notice.minor or notice.code in _ROUTINE


def _new(notices: Iterable[Notice], said: Collection[Notice]) -> list[Notice]:
    known = {notice.finding for notice in said}
    return list({each.finding: each for each in notices if each.finding not in known}.values())


def _major(notices: Iterable[Notice], said: Collection[Notice]) -> list[Notice]:
    rank = {code: k for k, code in enumerate(_GRAVEST_FIRST)}
    major = (notice for notice in _new(notices, said) if not _is_minor(notice))
    return sorted(major, key=lambda notice: rank.get(notice.code, len(rank)))
