"""Checks the arguments that users pass.

Each ``check_`` function takes an argument's name and value. It returns the value as a plain Python
type, or raises an `InputError` that names the argument.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, TypeGuard

import numpy as np

from pdlime_widgets.core.errors import InputError, suggest


def is_integer(value: object) -> TypeGuard[int]:
    """Return whether a value is a Python or NumPy integer. Booleans do not count."""
    return isinstance(value, Integral) and not isinstance(value, bool)


def is_listlike(value: object) -> bool:
    """Return whether a value is a collection of items. Strings and dicts do not count."""
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def check_choice(name: str, value: object, choices: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name}={value!r} is not known. {suggest(value, choices)}")
    return value


def check_flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def check_text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise InputError(f"{name} must be a string, not {value!r}.")
    return value.strip()


def check_count(name: str, value: object, *, least: int = 1) -> int:
    if not is_integer(value) or value < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def check_optional_count(name: str, value: object, *, least: int = 1) -> int | None:
    return None if value is None else check_count(name, value, least=least)


def check_positive(name: str, value: object, *, or_zero: bool = False) -> float:
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not math.isfinite(number) or number < 0 or (number == 0 and not or_zero):
        bound = "of 0 or more" if or_zero else "above 0"
        raise InputError(f"{name} must be a finite number {bound}, not {value!r}.")
    return number


def check_share(name: str, value: object) -> float:
    if not isinstance(value, Real) or isinstance(value, bool) or not 0 <= float(value) <= 1:
        raise InputError(f"{name} must be a number from 0 to 1, not {value!r}.")
    return float(value)


def check_position(position: object, length: int) -> int:
    """Return an instance's position, counting a negative one from the end."""
    if not is_integer(position) or not -length <= position < length:
        raise InputError(
            f"There is no instance at position {position!r}. Pass a whole number from 0 to "
            f"{length - 1}: a position, not an index label."
        )
    return int(position) % length


def check_seed(random_state: Any) -> int:
    """Turn ``random_state`` into one fixed seed, so that no answer depends on earlier calls."""
    if random_state is None:
        return int(np.random.default_rng().integers(2**32))
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int(random_state.random() * 2**32)
    return check_count("random_state", random_state, least=0)


def plain(value: Any) -> Any:
    """Convert a NumPy number, string or boolean to the Python type. Other values pass through."""
    is_time = isinstance(value, np.datetime64 | np.timedelta64)
    return value.item() if isinstance(value, np.generic) and not is_time else value
