"""MOVED"""

from pdlime_widgets.data.derivations import DerivedColumns, decoded_fill as fill_at  # noqa: F401, I001
