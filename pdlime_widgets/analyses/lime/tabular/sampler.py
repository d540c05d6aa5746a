"""MOVED"""

from pdlime_widgets.analyses.lime.tables import RowNeighborhood  # noqa: F401
