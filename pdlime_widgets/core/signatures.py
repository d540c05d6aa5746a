"""Declare an option once, and have it appear in every public call that takes it.

A group of options is a ``TypedDict``, in which each entry is annotated with an `Option` that gives
its default and its documentation. A call takes the group as ``**options: Unpack[Group]``, which
type checkers and editors understand. The `expand_options` decorator does the same for ``help()``
and ``inspect.signature``, so that each option looks like an ordinary keyword-only parameter.
"""

import functools
import inspect
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar, get_args

from pdlime_widgets.core.errors import suggest

T = TypeVar("T")

_DOCSTRING_WIDTH = 92


@dataclass(frozen=True)
class Option:
    """The default and the documentation of one keyword option."""

    default: Any
    accepts: str
    """The values that it takes, as written after the colon in a NumPy-style docstring."""
    description: str

    def docstring_entry(self, name: str) -> str:
        text = " ".join(self.description.split())
        wrapped = textwrap.fill(text, _DOCSTRING_WIDTH, break_on_hyphens=False)
        return f"{name} : {self.accepts}\n{textwrap.indent(wrapped, '    ')}\n"


def options_in(group: type, options: Mapping[str, Any]) -> dict[str, Any]:
    """Return those of the options that belong to a group, to pass them on to another call."""
    return {name: value for name, value in options.items() if name in group.__annotations__}


def expand_options(*, without: tuple[str, ...] = (), **defaults: Any) -> Callable[[T], T]:
    """Decorate a function, or a class, whose last parameter is ``**options: Unpack[Group]``.

    The call then receives every option of the group, with defaults for those that were left out,
    and raises TypeError for any other keyword. Its signature lists the options, and their
    documentation replaces the line ``**options`` in its docstring. An option that the docstring
    describes itself keeps that description.

    Parameters
    ----------
    without : tuple of str
        Options of the group that this call does not take.
    **defaults
        Defaults that differ, for this call, from the declared ones.
    """

    def decorate(call: Any) -> Any:
        is_class = inspect.isclass(call)
        function = call.__init__ if is_class else call
        signature = inspect.signature(function)
        *named, keywords = signature.parameters.values()
        (group,) = get_args(keywords.annotation)
        docstring = inspect.cleandoc(call.__doc__ or "")

        parameters, entries = [], []
        for name, annotated in group.__annotations__.items():
            if name in without:
                continue
            annotation, option = get_args(annotated)
            default = defaults.get(name, option.default)
            kind = inspect.Parameter.KEYWORD_ONLY
            parameters.append(inspect.Parameter(name, kind, default=default, annotation=annotation))
            if f"\n{name} : " not in docstring:
                entries.append(option.docstring_entry(name))

        expanded = _with_parameters(
            function, signature.replace(parameters=[*named, *parameters]), call.__name__
        )
        if is_class:
            call.__init__ = expanded
        else:
            call = expanded
        call.__doc__ = docstring.replace("**options\n", "".join(entries))
        return call

    return decorate


def _with_parameters(function: Callable[..., T], signature: inspect.Signature, name: str) -> Any:
    """Wrap a function so that it takes the keywords of this signature, with their defaults."""
    parameters = signature.parameters
    defaults = {
        key: parameter.default
        for key, parameter in parameters.items()
        if parameter.kind is parameter.KEYWORD_ONLY
    }

    @functools.wraps(function)
    def wrapper(*arguments: Any, **keywords: Any) -> T:
        for key in keywords:
            if key not in parameters:
                advice = suggest(key, defaults)
                raise TypeError(f"{name}() got an unexpected keyword argument {key!r}. {advice}")
        return function(*arguments, **defaults | keywords)

    wrapper.__signature__ = signature  # type: ignore[attr-defined]
    return wrapper
