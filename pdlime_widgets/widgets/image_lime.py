"""The LIME widget for images."""

from typing import Any

from pdlime_widgets.lime.image import ImageLime
from pdlime_widgets.lime.image.mosaic import as_shown
from pdlime_widgets.views.blocks import Block
from pdlime_widgets.views.image import image_block
from pdlime_widgets.widgets.lime.ablation import AblationWidget
from pdlime_widgets.widgets.lime.image_source import ImageSource
from pdlime_widgets.widgets.lime.state import LimeState


class ImageLimeWidget(AblationWidget):
    """Thumbnails with the model's predictions; selecting one shows its segments for and against.

    Clicking a segment hides it and shows the new prediction.

    Parameters
    ----------
    model
        As for `ImageLime`.
    images : list of images, or array of shape (images, H, W) or (images, H, W, channels)
    y : array of shape (images,), optional
        The true labels, with which mistakes can be listed and the model scored.
    instance : int or image
        The position to explain first, or a new image.
    n_features : int or None
    **options
        Passed to `ImageLime`.

    Attributes
    ----------
    instance, target, n_features, kernel_width
        Traits to set and observe. Only a change of ``instance`` calls the model.
    result : Explanation
        A read-only trait.
    """

    _hint = "Click a segment to hide it."

    def __init__(
        self,
        model: Any,
        images: Any,
        y: Any = None,
        *,
        instance: Any = 0,
        n_features: int | None = 10,
        **options: Any,
    ) -> None:
        engine = ImageLime(model, **options).explainer
        super().__init__(engine, ImageSource(engine, images, y), instance, n_features)

    def _instance_block(self, state: LimeState, *, live: bool) -> Block:
        if not live:
            return image_block(state.result)
        mosaic, removal = state.survey.whole, state.detail
        return image_block(
            state.result,
            [mosaic.part(part).label for part in range(len(mosaic))],
            as_shown(mosaic.build(removal.kept)[0], mosaic.image) if removal else None,
        )
