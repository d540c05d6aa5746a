"""A screen is named panes of blocks: plain data, which ``js/src/blocks.js`` draws."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from pdlime_widgets.charts.description import Chart
from pdlime_widgets.charts.page import chart_json
from pdlime_widgets.core.notices import Notice

Block = dict[str, Any]
"""JSON data and charts. Its ``kind`` names a component."""

Pane = Sequence[Block | None]
"""None holds the place of an absent block, so that the page keeps those after it."""

Screen = Mapping[str, Pane]
"""The panes are "head", "list", "main", "side", "foot" and "progress"."""

Control = dict[str, Any]

_ADVICE = {
    "sparse": "Choose one under Value to read it.",
    "low_fidelity": "Try more weights or a narrower kernel, under Options.",
    "few_samples": "A wider kernel, under Options, may help.",
}
"""What takes the place of a notice's advice about code."""

_IN_THE_CALL = (
    "empty_column",
    "miscalibrated",
    "numbers_as_text",
    "one_hot",
    "tokens",
    "unknown_output",
    "unseen_level",
)
"""No control mends these, so a live widget shows their advice about code."""


def every_block(pane: Pane) -> Iterator[Block]:
    for block in filter(None, pane):
        yield block
        for part in block.get("parts", ()):
            yield from every_block(part)


def to_json(data: Any, chart: Callable[[Chart], Any] = chart_json) -> str:
    return json.dumps(data, default=chart, allow_nan=False, separators=(",", ":"))


def sentence(text: str, style: str = "sentence") -> Block:
    return {"kind": "sentence", "text": text, "style": style}


def columns(*parts: Pane) -> Block:
    return {"kind": "columns", "parts": parts}


def chart(described: Chart, **actions: str) -> Block:
    """``click``, ``box`` and ``drag`` name the actions that the mouse sends."""
    return {"kind": "chart", "chart": described, **actions}


def controls(
    *items: Control | None, title: str = "", note: str = "", more: Iterable[Control | None] = ()
) -> Block:
    """Return a row of controls, skipping any None. ``more`` is folded away."""
    items, more = tuple(filter(None, items)), tuple(filter(None, more))
    return {"kind": "controls", "title": title, "note": note, "items": items, "more": more}


def control(kind: str, name: str, label: str, value: Any = None, **fields: Any) -> Control:
    """Return a control that sends the action ``name``. See ``Control`` in ``controls.js``.

    A report states each control's setting in words, unless it is ``only_live``.
    """
    return {"type": kind, "name": name, "label": label, "value": value, **fields}


def button(name: str, label: str, value: Any = None, **fields: Any) -> Control:
    return control("button", name, label, value, **fields)


def select(name: str, label: str, options: Iterable[str], chosen: int, **fields: Any) -> Control:
    return control("select", name, label, int(chosen), options=list(options), **fields)


def tabs(name: str, label: str, titles: Mapping[Any, str], chosen: Any) -> Control:
    at = list(titles).index(chosen) if chosen in titles else -1
    return control("tabs", name, label, at, options=list(titles.values()))


def search(name: str, label: str, text: str, hint: str = "") -> Control:
    return control("search", name, label, text, hint=hint or label)


def pager(name: str, page: int, size: int, total: int) -> list[Control]:
    if total <= size:
        return []
    last = (page + 1) * size >= total
    return [
        button(name, "‹", page - 1, hint="Previous page", disabled=page == 0),
        button(name, "›", page + 1, hint="Next page", disabled=last),
    ]


def mode(name: str, text: str, action: str | None) -> dict[str, Any]:
    """Return a mode, whose name is on a button that sends False with ``action`` to end it."""
    end = action and button(action, name, False, hint=f"{name}: remove")
    return {"name": name, "text": text, "end": end}


def modes(items: Iterable[dict[str, Any] | None]) -> Block:
    return {"kind": "modes", "items": [item for item in items if item]}


def notices(found: Iterable[Notice], remedies: Sequence[Control] | None = None) -> Block:
    """``remedies`` are buttons for related features; None, where there are no controls at all."""
    items, waiting = [], {"correlated": remedies or []}
    for notice in found:
        advised = remedies is not None and notice.finding != notice.message
        finding = notice.message if advised and notice.code in _IN_THE_CALL else notice.finding
        words = {"finding": finding, "advice": _ADVICE.get(notice.code, "") * advised}
        items.append({"code": notice.code, **words, "actions": waiting.pop(notice.code, [])})
    return {"kind": "notices", "items": items}
