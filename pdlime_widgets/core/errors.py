"""Errors that name their cause and their remedy."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class InputError(ValueError):
    """The model, the data or an option cannot be used. The message says what to change.

    Attributes
    ----------
    finding : str
        The message without its advice about code, where the two can be told apart.

    Examples
    --------
    >>> import pdlime_widgets as pw
    >>> try:
    ...     pw.TextLime(len, n_samples=1)
    ... except pw.InputError as error:
    ...     print(error)
    n_samples must be a whole number of at least 2, not 1.
    """

    def __init__(self, *args: object, finding: str | None = None) -> None:
        super().__init__(*args)
        self.finding = finding or str(self)


def suggest(wrong: object, choices: Iterable[object]) -> str:
    """Return a sentence offering the choice nearest to ``wrong``, or else the first few."""
    shown = {str(choice): repr(choice) for choice in choices}
    close = difflib.get_close_matches(str(wrong), list(shown), n=1, cutoff=0.75)
    if close:
        return f"Did you mean {shown[close[0]]}?"
    more = f" and {len(shown) - 8:,} more" if len(shown) > 8 else ""
    return f"Choose from {', '.join(list(shown.values())[:8])}{more}."


def import_extra(module: str, *, extra: str, package: str) -> ModuleType:
    """Import an optional dependency, or raise with the line that installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This needs {package}. Type: pip install {package}  "
            f'(or, in a clone of pdlime_widgets: pip install ".[{extra}]")'
        ) from error
