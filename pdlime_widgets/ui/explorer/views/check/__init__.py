"""The Check view, which answers one question: can the model be trusted?

`view.py` lists the findings and the checks, and shows one of them large. Each has a module here.
"""

from pdlime_widgets.ui.explorer.views.check.view import CheckView

__all__ = ["CheckView"]
