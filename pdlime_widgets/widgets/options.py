"""The options that a widget passes on to its engines, for type checkers and for ``help()``."""

import inspect
import re
from collections.abc import Callable, Sequence
from typing import Any, TypedDict, TypeVar

from pdlime_widgets.core.progress import Progress

T = TypeVar("T")

_ENTRY = re.compile(r"^(\w[\w, ]*?)(?: :.*)?\n(?:    .*\n)*", re.MULTILINE)


class _ModelOptions(TypedDict, total=False):
    target: Any
    response: str
    output: str | None
    threshold: float | None
    class_names: Sequence[str] | None
    batch_size: int | None
    n_jobs: int | None
    progress: Progress
    random_state: Any


class PDOptions(_ModelOptions, total=False):
    method: str
    categorical: Any
    feature_names: Sequence[str] | None
    sample_weight: Any
    exposure: Any
    offset: Any


class _LimeOptions(_ModelOptions, total=False):
    kernel: str
    kernel_width: float | None
    n_samples: int | None
    ridge: float


class _RowOptions(PDOptions, _LimeOptions, total=False):
    background: Any
    sampling: str
    groups: Any


class ExplorerOptions(_RowOptions, total=False):
    """Its ``selection`` is the subgroup, and not LIME's way to choose features."""


class TabularOptions(_RowOptions, total=False):
    selection: str


class TextOptions(_LimeOptions, total=False):
    selection: str
    tokenizer: Any
    bow: bool
    mask_string: str | None


class ImageOptions(_LimeOptions, total=False):
    selection: str
    segmenter: Any
    n_segments: int
    hide: Any
    distance: str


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
