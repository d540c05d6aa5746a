"""Declare an option once, and have it appear in every public call that takes it.

A group of options is a ``TypedDict``, to which `option_group` adds defaults and documentation. A
call takes the group as ``**options: Unpack[Group]``, which type checkers and editors understand.
The `expand_options` decorator does the same for ``help()`` and ``inspect.signature``, so that each
option looks like an ordinary keyword-only parameter.
"""

import functools
import inspect
import re
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, TypedDict, TypeVar, get_args

from pdlime_widgets.core.errors import suggest

T = TypeVar("T")

_DOCSTRING_WIDTH = 92
_DOCSTRING_ENTRY = re.compile(r"^(\w+) : (.+)((?:\n    .+)+)", re.MULTILINE)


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


def option_group(**defaults: Any) -> Callable[[T], T]:
    """Decorate a ``TypedDict`` whose docstring describes each of its options in NumPy's style.

    An option that is not among the ``defaults`` has the default None. Each entry is annotated with
    its `Option`, so a group that inherits from this one gets the defaults and documentation too.
    """

    def decorate(group: Any) -> Any:
        entries = _DOCSTRING_ENTRY.findall(inspect.cleandoc(group.__doc__ or ""))
        documentation = {name: (accepts, description) for name, accepts, description in entries}
        undocumented = ("", "")  # Under `python -OO` there are no docstrings.
        annotations = dict(group.__annotations__)
        for name, annotation in annotations.items():
            if not hasattr(annotation, "__metadata__"):  # An inherited entry has its Option.
                option = Option(defaults.get(name), *documentation.get(name, undocumented))
                annotations[name] = Annotated[annotation, option]
        return TypedDict(group.__name__, annotations, total=False)  # type: ignore[operator]

    return decorate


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
