"""The top of a screen: what the model is, how well it predicts, and the class to explain."""

from typing import Any

from pdlime_widgets.core.instance_set import InstanceSet
from pdlime_widgets.core.outputs import Outputs
from pdlime_widgets.ui import blocks
from pdlime_widgets.ui.blocks import Pane
from pdlime_widgets.ui.parsing import choose
from pdlime_widgets.ui.view import Actions


def head_pane(
    instances: InstanceSet, target: Any, *, may_follow: bool = False, live: bool = True
) -> Pane:
    """``may_follow`` offers None, which stands for each instance's predicted class."""
    outputs, score, choice = instances.model.outputs, instances.score, None
    if live and len(outputs) > 1:
        choices, label = _choices(outputs, may_follow), "Class" if outputs.classifies else "Output"
        choice = blocks.select("target", label, choices.values(), list(choices).index(target))
    note = "\n".join([instances.reading, *([score.summary] if score else [])])
    return [blocks.controls(choice, title=instances.title, note=note)]


def head_actions(instances: InstanceSet, *, may_follow: bool = False) -> Actions:
    def target(sent: Any) -> dict[str, Any]:
        return {"target": choose(list(_choices(instances.model.outputs, may_follow)), sent)}

    return {"target": target}


def _choices(outputs: Outputs, may_follow: bool) -> dict[Any, str]:
    follows = may_follow and outputs.follows(None)
    named = dict(zip(outputs.labels, outputs.names, strict=True))
    return {None: "(predicted)", **named} if follows else named
