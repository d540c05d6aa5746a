"""MOVED"""

from pdlime_widgets.data.instances import LabelledRows, read_row, read_rows  # noqa: F401
