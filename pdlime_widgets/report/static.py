"""Turns any live screen into one for a reader with no kernel.

It works on the screen's description alone, so whatever a widget shows is in its report too. A
control becomes the words for its setting, and hints about controls go.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any

from pdlime_widgets.charts import html
from pdlime_widgets.charts.description import Chart
from pdlime_widgets.ui.blocks import Block, Control, Pane, Screen

Opens = Callable[[str, Any], Any]
"""From an action and what a click sends with it: what it opens in a report, or None."""

_GESTURES = ("click", "box", "drag")
_HINT = re.compile(r"(?:^|(?<=\. ))(?:Click|Drag|Press) [^.]*\. ?")
_ACTIONS = {"thumbnails": "feature", "contrast": "feature", "weights": "feature"}


def still_screen(screen: Screen) -> dict[str, Pane]:
    return {name: still(pane) for name, pane in screen.items() if name != "progress"}


def still(pane: Pane, kept: Mapping[str, Control] | None = None) -> Pane:
    """``kept`` are controls that go on working, in place of the screen's of the same name."""
    return [block and _block(block, kept or {}) for block in pane]


def with_stand_ins(data: Any) -> Any:
    """Return blocks whose charts draw stand-ins for the marks that would give rows away."""
    if isinstance(data, Chart):
        return html.with_stand_ins(data)
    if isinstance(data, dict):
        return {name: with_stand_ins(part) for name, part in data.items()}
    return list(map(with_stand_ins, data)) if isinstance(data, list | tuple) else data


def linked(data: Any, opens: Opens, action: str = "") -> Any:
    """Return blocks whose entries open what the report holds; any others open nothing."""
    if isinstance(data, list | tuple):
        return [linked(part, opens, action) for part in data]
    if not isinstance(data, dict):
        return data
    if "kind" in data:
        action = "" if data.get("linked") else data.get("action", _ACTIONS.get(data["kind"], ""))
    return {
        name: opens(action, part) if name == "opens" else linked(part, opens, action)
        for name, part in data.items()
    }


def _block(block: Block, kept: Mapping[str, Control]) -> Block | None:
    match block["kind"]:
        case "progress":
            return None
        case "sentence" if block["style"] == "prompt":
            return None
        case "sentence" if block["style"] == "muted":
            return block | {"text": _HINT.sub("", block["text"])}
        case "removal" if not block["value"]:
            return None
        case "columns":
            return block | {"parts": [still(part, kept) for part in block["parts"]]}
        case "controls":
            return _controls(block, kept)
        case "dials":
            text = " ".join(f"{dial['label']}: {dial['hint']}." for dial in block["items"])
            return {"kind": "sentence", "text": text, "style": "sentence"}
        case "modes":  # One that can be neither ended nor taken up is a hint.
            kept_modes = [item for item in block["items"] if item["end"] or item.get("action")]
            block = block | {"items": kept_modes}
        case "notices":
            block = block | {"items": [item | {"advice": ""} for item in block["items"]]}
        case "weights":
            block = block | {"rows": list(map(_weight_row, block["rows"]))}
        case "image":
            shown = (s for s in block["segments"] if s["rank"] is not None)
            hidden = (s for s in block["segments"] if s["rank"] is None)
            removed = (segment for segment in hidden if segment["part"] in block["removed"])
            block = block | {"segments": [*shown, *removed]}
    return _without_controls({name: block[name] for name in block if name not in _GESTURES})


def _controls(block: Block, kept: Mapping[str, Control]) -> Block | None:
    """Folded controls go unsaid: those that change a number are modes, or in the footer."""
    items = [kept[item["name"]] for item in block["items"] if item["name"] in kept]
    others = [item for item in block["items"] if item["name"] not in kept]
    tabs = [_setting(item) for item in others if item["type"] == "tabs"]
    said = [_setting(item) for item in others if item["type"] != "tabs"]
    title = " · ".join(filter(None, [block["title"], *tabs]))
    note = " · ".join(filter(None, [*said, _HINT.sub("", block["note"])]))
    if not (title or items or note):
        return None
    return block | {"title": title, "note": note, "items": items, "more": []}


def _setting(control: Control) -> str:
    kind, label, value = control["type"], control["label"], _value(control)
    if kind == "button" or control.get("only_live") or not value or value == "(none)":
        return ""
    return {"checkbox": label, "tabs": value}.get(kind, f"{label}: {value}")


def _value(control: Control) -> Any:
    if control["type"] == "range":
        return control.get("hint")
    if "options" in control:
        return control["options"][control["value"]] if control["value"] >= 0 else ""
    return control["value"]


def _weight_row(row: dict[str, Any]) -> dict[str, Any]:
    return row | {"value": _value(row["field"])} if row.get("field") else row


def _is_control(data: Any) -> bool:
    return isinstance(data, dict) and {"type", "name", "label"} <= data.keys()


def _without_controls(data: Any) -> Any:
    if isinstance(data, dict):
        return {k: _without_controls(part) for k, part in data.items() if not _is_control(part)}
    if isinstance(data, list | tuple):
        return [_without_controls(part) for part in data if not _is_control(part)]
    return data
