"""Five interactive lessons on synthetic data. Each is one call with no arguments.

>>> from pdlime_widgets import lessons
>>> lessons.what_pd_computes()  # doctest: +SKIP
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
