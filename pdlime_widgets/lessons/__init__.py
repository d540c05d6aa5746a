"""Five interactive lessons on synthetic data. Each is one call with no arguments.

>>> from pdlime_widgets import lessons
>>> lessons.what_pd_computes()  # doctest: +SKIP

A lesson is a widget, and its sliders are traits that code can set. A number must be one of its
slider's stops, unless the lesson says otherwise. The seeds are fixed, so everyone in a class sees
the same numbers.

``save_html`` writes a lesson as a handout that works without Python. The file holds every page that
the controls lead to, so it does not remember the reader's path: a curve is traced up to the slider,
"Draw again" cycles through a few draws, and a tab opens as it was saved.
"""

from pdlime_widgets.lessons.lime_doubts import when_to_doubt_lime
from pdlime_widgets.lessons.lime_to_shapley import from_lime_to_shapley
from pdlime_widgets.lessons.lime_works import how_lime_works
from pdlime_widgets.lessons.pd_computes import what_pd_computes
from pdlime_widgets.lessons.pd_lies import when_pd_lies

__all__ = [
    "from_lime_to_shapley",
    "how_lime_works",
    "what_pd_computes",
    "when_pd_lies",
    "when_to_doubt_lime",
]


def __dir__() -> list[str]:
    return __all__
