"""The top of a screen: what the model is, how well it predicts, and which class is explained."""

from dataclasses import replace
from typing import Any

from pdlime_widgets.analyses.comparison.compared_models import ComparedModels
from pdlime_widgets.core.formatting import count_of
from pdlime_widgets.models.instance_set import InstanceSet
from pdlime_widgets.models.outputs import Outputs
from pdlime_widgets.ui import controls
from pdlime_widgets.ui.blocks import Toolbar
from pdlime_widgets.ui.parsing import choose
from pdlime_widgets.ui.view import Actions, Changes, flag_actions


def header(
    instances: InstanceSet,
    target: Any,
    *,
    offers_predicted: bool = False,
    all_classes: bool | None = None,
) -> Toolbar:
    """Return the header of a screen.

    With ``offers_predicted``, the class menu includes None, which stands for each instance's own
    predicted class. ``all_classes`` is the state of that checkbox, or None if the screen has none.
    """
    outputs, score = instances.model.outputs, instances.score
    menu = checkbox = None
    if len(outputs) > 1:
        names = _target_names(outputs, offers_predicted)
        label = "Class" if outputs.classifies else "Output"
        menu = controls.select("target", label, names.values(), list(names).index(target))
    if all_classes is not None and outputs.follows(None):
        checkbox = controls.checkbox("all_classes", "All classes", all_classes)
    rows = count_of(len(instances), instances.noun)
    return Toolbar.of(
        menu,
        title=instances.name,
        note=score.figures if score else rows,
        more=[checkbox] if checkbox else [],
        about=[
            rows,
            instances.reading,
            *([score.sentence, f"Score: {score.summary}"] if score else []),
        ],
    )


def header_actions(
    instances: InstanceSet, *, offers_predicted: bool = False, all_classes: bool | None = None
) -> Actions:
    """Return the actions of a `header` that has the same options."""

    def choose_target(sent: Any) -> Changes:
        target = choose(list(_target_names(instances.model.outputs, offers_predicted)), sent)
        # Setting the target alone would stop showing all the classes.
        return {"target": target, "all_classes": True} if all_classes else {"target": target}

    checkbox = {} if all_classes is None else flag_actions("all_classes")
    return {"target": choose_target, **checkbox}


def compared_header(instances: InstanceSet, compared: ComparedModels, target: Any) -> Toolbar:
    """Return the header for several models. Only two models' scores fit beside the title."""
    top, scores, descriptions = header(instances, target), [], []
    for model in compared.models:
        data = model.context.data
        facts = [data.model.name, count_of(data.table.n_columns, "column")]
        if data.score:
            scores.append(f"{model.title}: {data.score.figures}")
            facts.insert(0, data.score.figures)
        descriptions.append(f"{model.title}: {', '.join(facts)}")
    note = " · ".join(scores) if len(scores) == 2 else top.note
    return replace(top, note=note, about=[top.note, *descriptions])


def _target_names(outputs: Outputs, offers_predicted: bool) -> dict[Any, str]:
    names = dict(zip(outputs.labels, outputs.names, strict=True))
    return {None: "(predicted)", **names} if offers_predicted and outputs.follows(None) else names
