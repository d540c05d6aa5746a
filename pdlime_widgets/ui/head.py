"""The top of a screen: what the model is, how well it predicts, and the class to explain."""

from typing import Any

from pdlime_widgets.models.instance_set import InstanceSet
from pdlime_widgets.models.outputs import Outputs
from pdlime_widgets.ui import blocks
from pdlime_widgets.ui.blocks import Pane
from pdlime_widgets.ui.parsing import as_flag, choose
from pdlime_widgets.ui.view import Actions


def head_pane(
    instances: InstanceSet,
    target: Any,
    *,
    may_follow: bool = False,
    live: bool = True,
    all_classes: bool | None = None,
) -> Pane:
    """``may_follow`` offers None, which stands for each instance's predicted class.

    ``all_classes`` is the state of that checkbox, on a screen that has one.
    """
    outputs, score, choice = instances.model.outputs, instances.score, None
    if live and len(outputs) > 1:
        choices, label = _choices(outputs, may_follow), "Class" if outputs.classifies else "Output"
        choice = blocks.select("target", label, choices.values(), list(choices).index(target))
    checkbox = None
    if live and all_classes is not None and outputs.follows(None):
        checkbox = blocks.control("checkbox", "all_classes", "All classes", all_classes)
    note = "\n".join([instances.reading, *([score.summary] if score else [])])
    return [blocks.controls(choice, checkbox, title=instances.title, note=note)]


def head_actions(
    instances: InstanceSet, *, may_follow: bool = False, all_classes: bool | None = None
) -> Actions:
    def target(sent: Any) -> dict[str, Any]:
        chosen = choose(list(_choices(instances.model.outputs, may_follow)), sent)
        # The menu leaves the checkbox beside it as it is.
        return {"target": chosen} | ({"all_classes": True} if all_classes else {})

    if all_classes is None:
        return {"target": target}
    return {"target": target, "all_classes": lambda sent: {"all_classes": as_flag(sent)}}


def _choices(outputs: Outputs, may_follow: bool) -> dict[Any, str]:
    follows = may_follow and outputs.follows(None)
    named = dict(zip(outputs.labels, outputs.names, strict=True))
    return {None: "(predicted)", **named} if follows else named
