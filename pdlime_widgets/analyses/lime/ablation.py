"""MOVED"""

from pdlime_widgets.analyses.lime.media import MediaNeighborhood as AblationNeighborhood  # noqa: F401
