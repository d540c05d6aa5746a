"""Shows in ``help()`` the options that one public call passes on to another."""

import inspect
import re
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")

_ENTRY = re.compile(r"^(\w[\w, ]*?)(?: :.*)?\n(?:    .*\n)*", re.MULTILINE)


def with_options_of(*sources: Callable[..., Any]) -> Callable[[T], T]:
    """Spell out ``**options``, in the signature and the docstring, as the sources' own options."""

    def decorate(call: Any) -> Any:
        function = vars(call).get("__init__", call)
        signature = inspect.signature(function)
        *own, _ = signature.parameters.values()
        parameters, entries = {parameter.name: parameter for parameter in own}, []
        for source in sources:
            passed = {
                name: parameter
                for name, parameter in inspect.signature(source).parameters.items()
                if parameter.kind is parameter.KEYWORD_ONLY and name not in parameters
            }
            section = (inspect.getdoc(source) or "").partition("----------\n")[2]
            found = _ENTRY.finditer(section.partition("\n\n")[0] + "\n")
            entries += [entry[0] for entry in found if entry[1].split(",")[0] in passed]
            parameters |= passed
        function.__signature__ = signature.replace(parameters=[*parameters.values()])
        call.__doc__ = inspect.cleandoc(call.__doc__ or "").replace("**options\n", "".join(entries))
        return call

    return decorate
