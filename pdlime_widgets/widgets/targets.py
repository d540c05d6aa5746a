"""The control that chooses a class or an output."""

from typing import Any

from pdlime_widgets.core.outputs import Outputs
from pdlime_widgets.views import blocks
from pdlime_widgets.views.blocks import Control
from pdlime_widgets.views.parsing import choose


def _choices(outputs: Outputs, may_follow: bool) -> dict[Any, str]:
    follows = (
        {None: "(predicted)"} if may_follow and outputs.classifies and len(outputs) > 2 else {}
    )
    return follows | dict(zip(outputs.labels, outputs.names, strict=True))


def target_control(outputs: Outputs, target: Any, *, may_follow: bool = False) -> Control | None:
    """``may_follow`` offers None, which stands for each instance's predicted class."""
    if len(outputs) < 2:
        return None
    choices = _choices(outputs, may_follow)
    label = "Class" if outputs.classifies else "Output"
    return blocks.select("target", label, choices.values(), list(choices).index(target))


def chosen_target(outputs: Outputs, sent: Any, *, may_follow: bool = False) -> Any:
    return choose(list(_choices(outputs, may_follow)), sent)
