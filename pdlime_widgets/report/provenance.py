"""When, with what and from what a page was made."""

import datetime
import hashlib
import platform
import sys
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
from scipy import sparse

from pdlime_widgets.analyses.lime.image.pixels import read_image
from pdlime_widgets.analyses.lime.instance_sets import Images, as_line
from pdlime_widgets.core.formatting import count_of, join_words
from pdlime_widgets.core.version import __version__
from pdlime_widgets.data.table import evenly_spaced
from pdlime_widgets.models.instance_set import InstanceSet, Rows
from pdlime_widgets.ui.comparison.rows import ComparedRows

_LIBRARIES = {
    "numpy": "NumPy",
    "pandas": "pandas",
    "sklearn": "scikit-learn",
    "xgboost": "XGBoost",
    "lightgbm": "LightGBM",
    "catboost": "CatBoost",
    "statsmodels": "statsmodels",
    "torch": "PyTorch",
    "keras": "Keras",
    "transformers": "Transformers",
}
_PROBED_ROWS = 2_000
_PROBED_MEDIA = 64


def occasion() -> str:
    """Return the date, and the versions of the modelling libraries that are in use."""
    now = datetime.datetime.now(datetime.UTC)
    used = ((name, sys.modules.get(module)) for module, name in _LIBRARIES.items())
    versions = [f"{name} {module.__version__}" for name, module in used if module]
    ours = [f"pdlime_widgets {__version__}", f"Python {platform.python_version()}"]
    return f"Made on {now:%Y-%m-%d at %H:%M} UTC with {join_words(ours + versions)}."


def origin(instances: InstanceSet) -> str:
    """Return the fingerprints of each model and of the data, and the seed."""
    if isinstance(instances, ComparedRows):
        named = ((model.title, Rows(model.context.data)) for model in instances.rivals.models)
        models = [f"Model {title}: {_fingerprinted(own)}." for title, own in named]
    else:
        models = [f"Model: {_fingerprinted(instances)}."]
    labels = ""
    if instances.truth is not None:
        labels = f", and true labels with {_digest([instances.truth.astype(float).tobytes()])}"
    return (
        f"{' '.join(models)} Data: {count_of(len(instances), instances.noun)}, with "
        f"fingerprint {_digest(_contents(instances))}{labels}. Seed: {instances.seed}."
    )


def _fingerprinted(instances: InstanceSet) -> str:
    """A model is known by its answers, as a pickle of it differs from one run to the next."""
    most = _PROBED_ROWS if isinstance(instances, Rows) else _PROBED_MEDIA
    probed = evenly_spaced(np.arange(len(instances)), most)
    # Rounded, as the order of a parallel sum moves the last digits.
    fractions, exponents = np.frexp(instances.predict(probed).astype(float))
    answers = np.ldexp(fractions.round(7), exponents) + 0.0
    return (
        f"{instances.name}, with fingerprint {_digest([answers.tobytes()])} of its "
        f"predictions for {count_of(len(probed), instances.noun)}"
    )


def _digest(pieces: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(len(piece).to_bytes(8) + piece)
    return digest.hexdigest()[:12]


def _contents(instances: InstanceSet) -> Iterator[bytes]:
    if isinstance(instances, Rows):
        yield from _cells(instances)
        return
    for item in map(instances.item, range(len(instances))):
        if isinstance(instances, Images):
            yield read_image(item).tobytes()
        else:
            yield as_line(item).encode("utf-8", "surrogatepass")


def _cells(rows: Rows) -> Iterator[bytes]:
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
