"""The error that users get for bad input, and helpers that word its remedy."""

import difflib
import importlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import ModuleType


class InputError(ValueError):
    """The model, the data or an option cannot be used. The message says what to change.

    Attributes
    ----------
    finding : str
        The part of the message that says what is wrong, without the advice on what code to
        change. Widgets show this. It is the whole message if the two cannot be separated.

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


class SeveralInstancesError(InputError):
    """What was passed as one row, text or image may be several of them."""


def suggest(wrong: object, choices: Iterable[object]) -> str:
    """Return a sentence that offers the choice most like ``wrong``, or lists the first few."""
    reprs = {str(choice): repr(choice) for choice in choices}
    close = difflib.get_close_matches(str(wrong), list(reprs), n=1, cutoff=0.75)
    if close:
        return f"Did you mean {reprs[close[0]]}?"
    more = f" and {len(reprs) - 8:,} more" if len(reprs) > 8 else ""
    return f"Choose from {', '.join(list(reprs.values())[:8])}{more}."


def import_extra(module: str, *, extra: str, package: str) -> ModuleType:
    """Import an optional dependency, or raise an error that says how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This needs {package}. Type: pip install {package}  "
            f'(or, in a clone of pdlime_widgets: pip install ".[{extra}]")'
        ) from error


@contextmanager
def errors_about(subject: object) -> Iterator[None]:
    """Put a subject, such as a model's name, in front of the message of any InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject}: {error}") from error
