"""What the program that shows the notebook can do."""

import sys

from IPython import get_ipython

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.options import check_choice


def in_marimo() -> bool:
    return "marimo" in sys.modules and sys.modules["marimo"].running_in_notebook()


def in_jupyter() -> bool:
    return hasattr(get_ipython(), "kernel")


def uses_bqplot(renderer: str) -> bool:
    check_choice("renderer", renderer, ["auto", "bqplot", "svg"])
    if renderer == "bqplot" and in_marimo():
        raise InputError('marimo cannot show bqplot. Leave renderer out, or pass renderer="svg".')
    return renderer != "svg" and not in_marimo()
