"""A lesson as a handout: every page that its controls lead to, worked out beforehand."""

import json
from collections.abc import Sequence
from typing import Any

from pdlime_widgets.core.progress import finish
from pdlime_widgets.report.page import Section
from pdlime_widgets.report.picture import Picture
from pdlime_widgets.ui.blocks import Toolbar
from pdlime_widgets.ui.controls import Control
from pdlime_widgets.ui.lesson import LessonState, LessonView, Slider, lesson_screen, scene_tabs
from pdlime_widgets.ui.serialization import to_json
from pdlime_widgets.ui.view import Changes

_SHORTEST_SHARED = 24
"""Shorter values are repeated, since a reference to one would save no room."""


def handout_section(view: LessonView) -> Section:
    """Return the section for a lesson. Its data has the form of ``Handout`` in ``js/src``.

    Each page has ``leads``: for each control, the page that each of its values leads to.
    """
    saved, shared = view.state, _SharedValues()
    states, page_numbers = [saved], {saved: 0}

    def page_after(state: LessonState, changes: Changes) -> int:
        state = state.changed(changes).for_handout(saved)
        if state not in page_numbers:
            page_numbers[state] = len(states)
            states.append(state)
        return page_numbers[state]

    tour = {"As saved": 0}
    for name, changes in saved.tour.items():
        tour[name] = page_after(type(saved)(), _on_handout_stops(saved, changes))
    pages = []
    for number, state in enumerate(states):  # The list grows as new pages are reached.
        sliders = [slider.for_handout(saved) for slider in state.page.dials]
        leads = {"tour": list(tour.values())}
        for slider in sliders:
            moves = ({slider.name: stop} for stop in slider.stops)
            leads[_lead_name(state, slider)] = [page_after(state, move) for move in moves]
        for control in state.page.controls:
            action, values = state.actions[control.name], control.possible_values
            leads[control.name] = [page_after(state, action(state, value)) for value in values]
        leads["scene"] = [page_after(state, {"scene": scene}) for scene in state.scenes]

        step = leads["tour"].index(number) if number in leads["tour"] else -1
        tour_tabs = Control("tabs", "tour", "Go to", step, options=list(tour))
        # The lesson's header is left out, as the page's own heading names the lesson.
        main = [
            *([Toolbar.of(scene_tabs(state))] if state.scenes else []),
            *lesson_screen(state, sliders)["main"],
            Toolbar.of(tour_tabs) if len(tour) > 1 else None,
        ]
        page = {"panes": {"main": main}, "leads": leads, "drag": _dragged_sliders(state, sliders)}
        pages.append(shared.add(json.loads(to_json(page))))

    how_made = ["Every number comes from the library's engines, with fixed seeds."]
    if any(slider.few for slider in saved.dials):
        how_made.append("Its sliders have fewer stops than the live lesson's.")
    return Section(
        static_html=finish(Picture().steps(view.screen)),
        title=saved.title,
        data={"layout": view.layout, "pages": pages, "shared": shared.values},
        how_made=how_made,
        reveals=["All its data is synthetic."],
    )


def _lead_name(state: LessonState, slider: Slider) -> str:
    return f"dial {state.slider_position(slider)}"


def _on_handout_stops(saved: LessonState, changes: Changes) -> Changes:
    """Return a step of the tour, with its sliders moved to the nearest stops of the handout."""
    state = type(saved)().changed(changes)
    sliders = [slider.for_handout(saved) for slider in state.dials if slider.few]
    return {**changes, **{s.name: s.stops[s.nearest(getattr(state, s.name))] for s in sliders}}


def _dragged_sliders(state: Any, sliders: Sequence[Slider]) -> list[tuple[str, list[float]]]:
    """Return the two sliders that a drag moves, with their stops as fractions of the chart."""
    by_name = {slider.name: slider for slider in sliders}
    return [
        (_lead_name(state, by_name[name]), axis.share(by_name[name].stops).tolist())
        for panel in state.page.panels
        if panel.drags
        for name, axis in zip(panel.drags, (panel.content.x, panel.content.y), strict=True)
    ]


class _SharedValues:
    """Stores each piece of the pages' JSON once. ``{"$": k}`` refers to the kth of `values`."""

    def __init__(self) -> None:
        self.values: list[Any] = []
        self._positions: dict[str, int] = {}

    def add(self, data: Any) -> Any:
        """Store the data and its pieces, and return what stands for it."""
        if isinstance(data, dict):
            data = {name: self.add(value) for name, value in data.items()}
        elif isinstance(data, list) and data and not isinstance(data[0], int | float):
            data = list(map(self.add, data))
        if not isinstance(data, dict | list | str) or len(text := repr(data)) < _SHORTEST_SHARED:
            return data
        if text not in self._positions:
            self._positions[text] = len(self.values)
            self.values.append(data)
        return {"$": self._positions[text]}
