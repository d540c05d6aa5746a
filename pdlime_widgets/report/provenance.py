"""The sentences in a report's footer: how it was made, and what data it gives away.

A fingerprint is the first 12 digits of a SHA-256 hash. It lets a reader check whether two reports
are of the same model, data and labels. A model's fingerprint is that of its predictions, so it
survives pickling, and it changes with the data too.
"""

import datetime
import hashlib
import platform
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pdlime_widgets.analyses.attribution.instance_sets import Images, Texts, as_line
from pdlime_widgets.analyses.attribution.pixels import read_image
from pdlime_widgets.core.formatting import count_of, format_value, join_words
from pdlime_widgets.core.version import __version__
from pdlime_widgets.data.table import evenly_spaced
from pdlime_widgets.models.instance_set import InstanceSet, Rows
from pdlime_widgets.models.libraries import LIBRARIES
from pdlime_widgets.report.redaction import FEW_ROWS
from pdlime_widgets.ui.blocks import Screen, every_block
from pdlime_widgets.ui.instance_table import ComparedRows
from pdlime_widgets.ui.weights.state import LimeState

WHAT_CURVES_REVEAL = (
    "The curves show each feature's grid values and how many rows lie near each. They name no "
    f"level that {FEW_ROWS} share, unless an included row has it."
)

_ALWAYS_LISTED = {"numpy": "NumPy", "pandas": "pandas", "sklearn": "scikit-learn"}

# A model's fingerprint is of its predictions for this many rows, or texts or images.
_FINGERPRINT_ROWS = 2_000
_FINGERPRINT_MEDIA = 64


def date_and_versions() -> str:
    """Return the date, and the versions of the modelling libraries that have been imported."""
    now = datetime.datetime.now(datetime.UTC)
    titles = _ALWAYS_LISTED | {lib.package: lib.title for lib in LIBRARIES if lib.title}
    modules = ((title, sys.modules.get(package)) for package, title in titles.items())
    versions = [f"pdlime_widgets {__version__}", f"Python {platform.python_version()}"]
    versions += [f"{title} {module.__version__}" for title, module in modules if module]
    return f"Made on {now:%Y-%m-%d at %H:%M} UTC with {join_words(versions)}."


def weights_method(model_title: str, state: LimeState) -> str:
    """Return a sentence on how the weights were computed. The title is empty for a lone model."""
    explainer, result = state.active_explainer, state.result
    sampling = explainer.method.describe(state.instances.noun)
    fit = explainer.lime.options
    samples = f"{result.n_samples:,} samples" if result.n_samples else "exact weights"
    lead = f"For {model_title}, " if model_title else ""
    if state.kernel == "shapley":
        return f"{lead}Shapley weights with {sampling}, {samples}; method: {result.method}."
    return (
        f"{lead}LIME with {sampling}, kernel width {format_value(state.kernel_width, 4)}, "
        f"{f'at most {state.n_features}' if state.n_features else 'all'} weights, "
        f"{fit.selection.replace('_', ' ')} selection, ridge {fit.ridge:g}, "
        f"{samples}; method: {result.method}."
    )


def data_revealed(instances: InstanceSet, included: Sequence[Any], panes: Screen) -> list[str]:
    """Return sentences on the included instances, and on what the panes show of any others.

    ``included`` holds positions, and None for an instance from outside the data.
    """
    noun = instances.noun
    if included == [None]:
        return [f"It holds one {noun} from outside the data, and no {noun} of the data."]
    blocks = (block for pane in panes.values() for block in every_block(pane))
    of_others = sorted({block.disclosure(noun) for block in blocks} - {""})
    if not included:
        return [f"It holds no whole {noun} of the data.", *of_others]
    count = count_of(len(set(included) - {None}), noun)
    labels = "" if instances.truth is None else " and true labels"
    return [
        f"It holds {count} of the data, {_how_much_of_each(instances)}, "
        f"their predictions{labels}, and no other whole {noun}.",
        *of_others,
    ]


def _how_much_of_each(instances: InstanceSet) -> str:
    if not isinstance(instances, Rows):
        return "in full" if isinstance(instances, Texts) else "as pictures"
    if (n_listed := len(instances.listed_columns)) == instances.table.n_columns:
        return "with all their values"
    return f"with their first {n_listed} values and any others that have a weight"


def origin(instances: InstanceSet) -> str:
    """Return the fingerprints of each model and of the data, and the seed."""
    if isinstance(instances, ComparedRows):
        named = ((model.title, Rows(model.context.data)) for model in instances.compared.models)
        models = [f"Model {title}: {_describe_model(rows)}." for title, rows in named]
    else:
        models = [f"Model: {_describe_model(instances)}."]
    labels = ""
    if instances.truth is not None:
        labels = f", and true labels with {_fingerprint([instances.truth.astype(float).tobytes()])}"
    return (
        f"{' '.join(models)} Data: {count_of(len(instances), instances.noun)}, with "
        f"fingerprint {_fingerprint(_data_bytes(instances))}{labels}. Seed: {instances.seed}."
    )


def _describe_model(instances: InstanceSet) -> str:
    """Return its name and a fingerprint of its predictions. A pickle would differ between runs."""
    most = _FINGERPRINT_ROWS if isinstance(instances, Rows) else _FINGERPRINT_MEDIA
    positions = evenly_spaced(np.arange(len(instances)), most)
    # Only seven digits count, since the order of a parallel sum changes the last ones.
    fractions, exponents = np.frexp(instances.predict(positions).astype(float))
    predictions = np.ldexp(fractions.round(7), exponents) + 0.0
    return (
        f"{instances.name}, with fingerprint {_fingerprint([predictions.tobytes()])} of its "
        f"predictions for {count_of(len(positions), instances.noun)}"
    )


def _fingerprint(pieces: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(len(piece).to_bytes(8) + piece)
    return digest.hexdigest()[:12]


def _data_bytes(instances: InstanceSet) -> Iterator[bytes]:
    if isinstance(instances, Rows):
        yield from _table_bytes(instances)
        return
    for item in map(instances.item, range(len(instances))):
        if isinstance(instances, Images):
            yield read_image(item).tobytes()
        else:
            yield as_line(item).encode("utf-8", "surrogatepass")


def _table_bytes(rows: Rows) -> Iterator[bytes]:
    yield ascii(list(rows.names)).encode()
    if sparse.issparse(rows.given):
        matrix = sparse.csr_array(rows.given).sorted_indices()
        parts = matrix.indptr, matrix.indices, matrix.data
        yield from (part.astype(float).tobytes() for part in parts)
        return
    for column in map(rows.table.container.series, range(rows.table.n_columns)):
        if column.dtype.kind in "biufmM":
            yield pd.util.hash_pandas_object(column, index=False).to_numpy().tobytes()
        else:
            yield "\0".join(map(str, column.tolist())).encode("utf-8", "surrogatepass")
