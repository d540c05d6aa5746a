"""Draws any chart with Matplotlib: for ``plot()``, rich reprs and saved notebooks.

Start with `figures`, which makes figures, and `axes`, which draws one chart. `style` reads the
user's ``rcParams``, `frame` and `text` fit the words to the room, and `shared_axes` places a chart
beside what the axes already hold.
"""

from pdlime_widgets.charts.matplotlib.axes import draw
from pdlime_widgets.charts.matplotlib.figures import add_caption, data_uri, figure_of, grid, plot

__all__ = ["add_caption", "data_uri", "draw", "figure_of", "grid", "plot"]
