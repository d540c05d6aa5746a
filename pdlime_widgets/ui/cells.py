"""How instances and their outcomes read in a table, and what that gives away in a report."""

from itertools import repeat
from typing import Any

import numpy as np
from PIL import Image

from pdlime_widgets.analyses.lime.image.mosaic import as_shown
from pdlime_widgets.analyses.lime.image.pixels import as_rgb, black_and_white, read_image, shrink
from pdlime_widgets.analyses.lime.instance_sets import Images, Texts, as_line
from pdlime_widgets.charts.page import SMALL_SIDE, data_uri
from pdlime_widgets.core.formatting import format_prediction, format_value
from pdlime_widgets.models.instance_set import InstanceSet, Rows
from pdlime_widgets.models.outcomes import Outcomes

_EXCERPT = 240
_THUMBNAIL_SIDE = 96


def headers_of(outcomes: Outcomes) -> list[dict[str, Any]]:
    """See ``Header`` in ``js/src/components/instances.js``."""
    instances = outcomes.instances
    titles = [(instances.noun, False), *outcomes.titles.items()]
    own = [{"title": "content" if isinstance(instances, Texts) else "picture", "fixed": True}]
    if isinstance(instances, Rows):
        column, own = instances.table.take(range(min(len(instances), 200))).column, []
        titles += [(column(j).name, column(j).kind == "number") for j in instances.listed_columns]
    return [{"title": title, "numeric": numeric} for title, numeric in titles] + own


def own_cells(instances: InstanceSet, positions: np.ndarray) -> list[Any]:
    if isinstance(instances, Rows):
        rows = instances.table.take(positions).container
        columns = [map(format_value, rows.series(j).array) for j in instances.listed_columns]
        return list(zip(*columns, strict=True))
    items = map(instances.item, positions)
    if isinstance(instances, Images):
        return [[{"image": _thumbnail(read_image(item))}] for item in items]
    lines = (" ".join(as_line(item[: 4 * _EXCERPT]).split()) for item in items)
    return [[line if len(line) <= _EXCERPT else f"{line[:_EXCERPT]}…"] for line in lines]


def outcome_cells(outcomes: Outcomes, rows: np.ndarray, scales: Any = None) -> list[list[str]]:
    """``scales`` round each row as its explanation does."""
    columns, outputs = outcomes.columns(rows), outcomes.outputs
    sizes = np.abs(np.nan_to_num(columns[-1] if outputs.classifies else columns[0]))
    scales = scales or [1.0 if outputs.bounded else float(sizes.max(initial=0))] * len(rows)

    def text(number: float, title: str, scale: float) -> str:
        if np.isnan(number):
            return format_value(None)
        if outcomes.titles[title]:
            return format_prediction(number, scale, signed=title == "error")
        return outputs.names[int(number)]

    scaled = zip(scales, *columns, strict=True)
    return [list(map(text, row, outcomes.titles, repeat(scale))) for scale, *row in scaled]


def holdings(instances: InstanceSet) -> str:
    if not isinstance(instances, Rows):
        return "in full" if isinstance(instances, Texts) else "as pictures"
    if (listed := len(instances.listed_columns)) == instances.table.n_columns:
        return "with all their values"
    return f"with their first {listed} values and any others that have a weight"


def least_bytes(instances: InstanceSet, position: int) -> int:
    """Return the least room that an instance takes in a report, without calling the model."""
    if isinstance(instances, Images):
        image = read_image(instances.item(position))
        return len(data_uri(as_shown(image, image)))
    return len(as_line(instances.item(position))) if isinstance(instances, Texts) else 0


def _thumbnail(image: np.ndarray) -> str:
    picture = Image.fromarray(as_rgb(shrink(image, 4 * _THUMBNAIL_SIDE), black_and_white(image)))
    ratio, small = _THUMBNAIL_SIDE / max(picture.size), max(picture.size) <= SMALL_SIDE
    width, height = (max(1, round(side * ratio)) for side in picture.size)
    method = Image.Resampling.NEAREST if small else Image.Resampling.LANCZOS
    return data_uri(np.asarray(picture.resize((width, height), method)))
