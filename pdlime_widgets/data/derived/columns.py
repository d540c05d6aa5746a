# TEMPORARY FILE
from pdlime_widgets.data.derivations import Derivation, DerivedColumns, fill_at

__all__ = ["Derivation", "DerivedColumns", "fill_at"]
