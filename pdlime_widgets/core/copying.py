"""Makes changed copies of objects that are shared, and so must not be changed in place."""

import copy
from typing import Any, TypeVar

T = TypeVar("T")


def copy_with(original: T, **attributes: Any) -> T:
    """Return a shallow copy in which these attributes have new values."""
    other = copy.copy(original)
    vars(other).update(attributes)
    return other
