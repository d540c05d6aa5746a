"""The plain blocks: sentences, controls and notices."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pdlime_widgets.core.notices import Notice
from pdlime_widgets.core.scoring import Score

Block = dict[str, Any]
"""JSON data whose ``kind`` names a component in ``js/src/render.js``."""

Control = dict[str, Any]


def sentence(text: str, *, muted: bool = False) -> Block:
    return {"kind": "sentence", "text": text, "muted": muted}


def model_score(score: Score) -> Block:
    return sentence(f"On this data: {score.summary}.", muted=True)


def progress(text: str, share: float) -> Block:
    return {"kind": "progress", "text": text, "share": round(share, 2)}


def error(text: str) -> Block:
    return {"kind": "error", "text": text}


def columns(*parts: Sequence[Block]) -> Block:
    return {"kind": "columns", "parts": [list(part) for part in parts]}


def controls(
    *items: Control | None, title: str = "", note: str = "", more: Iterable[Control | None] = ()
) -> Block:
    """Return a row of controls, skipping any None. ``more`` is folded away."""
    return {
        "kind": "controls",
        "title": title,
        "note": note,
        "items": [item for item in items if item],
        "more": [item for item in more if item],
    }


def control(kind: str, name: str, label: str, value: Any = None, **fields: Any) -> Control:
    """Return a control that sends the action ``name``. See ``Control`` in ``controls.js``."""
    return {"type": kind, "name": name, "label": label, "value": value, **fields}


def select(name: str, label: str, options: Iterable[str], chosen: int, **fields: Any) -> Control:
    return control("select", name, label, int(chosen), options=list(options), **fields)


def pager(name: str, page: int, size: int, total: int) -> list[Control]:
    if total <= size:
        return []
    return [
        control("button", name, "‹ Previous", page - 1, disabled=page == 0),
        control("button", name, "Next ›", page + 1, disabled=(page + 1) * size >= total),
    ]


def notices(
    found: Iterable[Notice], actions: Mapping[str, Sequence[Control]] | None = None
) -> Block:
    """Return the notices. The first of each code gets that code's buttons."""
    waiting = dict(actions or {})
    items = [
        {"code": notice.code, "message": notice.message, "actions": waiting.pop(notice.code, [])}
        for notice in found
    ]
    return {"kind": "notices", "items": items}


def legend(title: str, key: Iterable[tuple[str, str] | None], **fields: Any) -> Block:
    return {"kind": "legend", "title": title, "key": [entry for entry in key if entry], **fields}
