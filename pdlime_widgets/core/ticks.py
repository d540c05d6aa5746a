"""MOVED"""

from pdlime_widgets.charts.ticks import Ticks, date_ticks, number_ticks  # noqa: F401
