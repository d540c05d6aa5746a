"""Live partial dependence and LIME widgets for Jupyter."""

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.notices import Notice
from pdlime_widgets.core.version import __version__

__all__ = ["InputError", "Notice", "__version__"]
