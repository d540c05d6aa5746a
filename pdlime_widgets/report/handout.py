"""A lesson with no kernel: every page that its controls lead to, worked out beforehand."""

import json
from typing import Any

from pdlime_widgets.core.progress import finish
from pdlime_widgets.report.page import Section
from pdlime_widgets.report.picture import Picture
from pdlime_widgets.ui import blocks
from pdlime_widgets.ui.blocks import Control, to_json
from pdlime_widgets.ui.lesson import LessonState, LessonView, Slider, lesson_screen

_WORTH_SHARING = 24


def handout_of(view: LessonView) -> Section:
    """See ``Handout`` in ``js/src/handout.js``."""
    saved, shared = view.state, _Shared()
    states, places = [saved], {saved: 0}

    def place(state: LessonState, changes: Any) -> int:
        state = state.changed(changes).for_handout(saved)
        if state not in places:
            places[state] = len(states)
            states.append(state)
        return places[state]

    tour = {
        name: place(type(saved)(), _snapped(saved, steps)) for name, steps in saved.tour.items()
    }
    tour = {"As saved": 0, **tour}
    pages = []
    for k, state in enumerate(states):  # It grows as new pages are found.
        dials = [dial.for_handout(saved) for dial in state.page.dials]
        screen = lesson_screen(state, dials)
        leads = {"tour": list(tour.values())}
        for dial in dials:
            moves = ({dial.name: stop} for stop in dial.stops)
            leads[f"dial {state.dial_key(dial)}"] = [place(state, move) for move in moves]
        for control in state.page.controls:
            act = state.actions[control["name"]]
            leads[control["name"]] = [place(state, act(state, sent)) for sent in _sent(control)]
        leads["scene"] = [place(state, {"scene": scene}) for scene in state.scenes]
        step = leads["tour"].index(k) if k in leads["tour"] else -1
        steps = blocks.control("tabs", "tour", "Go to", step, options=list(tour))
        # The page's own heading names the lesson.
        tabs = [control for block in screen["head"] if block for control in block["items"]]
        head = [blocks.controls(*tabs)] if tabs else []
        main = [*head, *screen["main"], blocks.controls(steps) if len(tour) > 1 else None]
        panes = {"main": main}
        page = {"panes": panes, "leads": leads, "drag": _drag(state, dials)}
        pages.append(shared.add(json.loads(to_json(page))))

    coarse = any(dial.few for dial in saved.dials)
    made = ["Every number comes from the library's engines, with fixed seeds."]
    made += ["Its sliders have fewer stops than the live lesson's."] * coarse
    data = {"layout": view.layout, "pages": pages, "shared": shared.values}
    still = finish(Picture().steps(view.screen))
    return Section(still, saved.title, data, made=made, holds=["All its data is synthetic."])


def _snapped(saved: LessonState, changes: Any) -> dict[str, Any]:
    """Return a step of the tour, moved to stops that the handout has."""
    state = type(saved)().changed(changes)
    dials = [dial.for_handout(saved) for dial in state.dials if dial.few]
    return {**changes, **{d.name: d.stops[d.nearest(getattr(state, d.name))] for d in dials}}


def _sent(control: Control) -> list[Any]:
    """Return each value that a control can send."""
    if control["type"] == "button":
        return [control["value"]]
    return [False, True] if control["type"] == "checkbox" else list(range(len(control["options"])))


def _drag(state: Any, dials: list[Slider]) -> list[tuple[str, list[float]]]:
    """Return the two sliders that a drag moves, with their stops as shares of the chart."""
    named = {dial.name: dial for dial in dials}
    return [
        (f"dial {state.dial_key(named[name])}", axis.share(named[name].stops).tolist())
        for panel in state.page.panels
        if panel.drags
        for name, axis in zip(panel.drags, (panel.content.x, panel.content.y), strict=True)
    ]


class _Shared:
    """Keeps one copy of whatever the pages have in common. ``{"$": k}`` stands for the kth."""

    def __init__(self) -> None:
        self.values: list[Any] = []
        self._places: dict[str, int] = {}

    def add(self, data: Any) -> Any:
        if isinstance(data, dict):
            data = {name: self.add(part) for name, part in data.items()}
        elif isinstance(data, list) and not all(isinstance(part, int | float) for part in data[:1]):
            data = list(map(self.add, data))
        if not isinstance(data, dict | list | str) or len(text := repr(data)) < _WORTH_SHARING:
            return data
        if text not in self._places:
            self._places[text] = len(self.values)
            self.values.append(data)
        return {"$": self._places[text]}
