"""Reads a model into an `Ensemble`, checks that against the model, and fingerprints it."""

import copy
import io
import pickle
from collections.abc import Sequence
from importlib.util import find_spec
from types import FunctionType
from typing import Any

import numpy as np

from pdlime_widgets.data.containers import wrap
from pdlime_widgets.data.derived.columns import DerivedColumns
from pdlime_widgets.fastpath.encoder import dense
from pdlime_widgets.fastpath.ensemble import Ensemble
from pdlime_widgets.fastpath.linear import Linear
from pdlime_widgets.fastpath.links import EstimatorLink, Link
from pdlime_widgets.fastpath.member import Member
from pdlime_widgets.fastpath.pipeline import functions_done, trace
from pdlime_widgets.fastpath.trees.forest import Unreadable
from pdlime_widgets.fastpath.trees.member import Trees
from pdlime_widgets.fastpath.trees.oblivious import Oblivious
from pdlime_widgets.fastpath.trees.oblivious_member import ObliviousTrees
from pdlime_widgets.fastpath.trees.walks import Compiler
from pdlime_widgets.models.libraries import library, transformed
from pdlime_widgets.models.model import Model
from pdlime_widgets.models.model_data import ModelData
from pdlime_widgets.models.readers import Reader, find_reader
from pdlime_widgets.models.readers.coefficients import LinearModel, find_linear_reader
from pdlime_widgets.models.readers.wrappers import ModelPart, take_apart

_CHECKED_ROWS = 16
_SMALL_TABLE = 5_000
_MARGINS = ("raw score", "decision function", "linear predictor")


def fingerprint(data: ModelData, *, traced: bool) -> object:
    """Return something that is unequal after any refit, or raise Unreadable.

    ``traced`` says that the steps were known at the last look.
    """
    table, parts = data.table, list(take_apart(data.model.estimator, False).walk())
    innermost = [part for part in parts if not part.inner]
    states = [(part.estimator, _reader(part.estimator).state(part.estimator)) for part in innermost]
    steps = list({id(step): step for part in innermost for step in part.steps}.values())
    if not traced:  # An unknown step may be slow to pickle, or depend on more than that holds.
        for part in innermost:
            trace(part.steps, table.sources, table.container.names)
    stream = io.BytesIO()
    pickler = _ContentPickler(stream, protocol=5)
    pickler.dump((steps, [part.settings for part in parts]))
    return states, steps, stream.getvalue()


def read(data: ModelData, compiler: Compiler) -> Ensemble:
    outputs = data.model.outputs
    if outputs.measure == "share":
        raise Unreadable("the model gives only its decisions")
    whole, members = take_apart(data.model.estimator, outputs.measure in _MARGINS), []

    def own_link(part: ModelPart) -> Link:
        found = _reader(part.estimator).read(part.estimator, part.raw)
        member: Member
        if isinstance(found, LinearModel):
            member = Linear(part.steps, found, data)
        elif find_spec("numba") is None:  # Importing it would delay a widget's opening.
            raise Unreadable("numba could not be imported")
        else:
            kind = ObliviousTrees if isinstance(found.forest, Oblivious) else Trees
            member = kind(part.steps, found, data, compiler)
        members.append(member)
        if data.table.offset is not None and library(part.estimator) == "xgboost":
            member.base[:] = 0  # A base_margin takes the place of its base_score.
        width = len(outputs) if outputs.classifies else None
        probability = outputs.measure == "probability" and not part.raw
        return EstimatorLink.between(found.function, member, width, probability=probability)

    link = whole.link(own_link)
    ensemble = Ensemble(members, link, data.table)
    _check(data, whole, ensemble)
    return ensemble


def _reader(estimator: Any) -> Reader[Any]:
    reader: Reader[Any] | None = find_reader(estimator) or find_linear_reader(estimator)
    if reader is None:
        name = type(estimator).__name__
        raise Unreadable(f"a {name} is not an unmodified tree ensemble or linear model")
    return reader


def _check(data: ModelData, whole: ModelPart, ensemble: Ensemble) -> None:
    """Compare with the model on rows mixed from others, which tests each column's source too."""
    table, rng = data.table, np.random.default_rng(0)
    # Transformers cost much per call and little per row, so a small X goes along, to be kept.
    most = min(_SMALL_TABLE, *(member.encoder.at_once for member in ensemble.members))
    kept = not table.inputs.is_sparse and table.n_rows <= most
    pool = table if kept else table.take(rng.integers(table.n_rows, size=_CHECKED_ROWS))
    n, donors = pool.n_rows, rng.integers(pool.n_rows, size=(_CHECKED_ROWS, pool.n_columns))
    batch, raw = pool.with_derived(DerivedColumns()).with_mixed_rows(donors), []
    inputs: dict[tuple[int, ...], Any] = {}
    for member in ensemble.members:
        encoder = member.encoder
        given = _transformed(encoder.steps, batch, inputs)
        numbers, mixed = np.hsplit(dense(encoder.read(given)), [n])
        gathered = encoder.gather(numbers[:, :1], numbers, donors)
        if not encoder.agree(gathered, mixed):
            raise Unreadable("a step does not treat each column alone")
        if kept:
            encoder.keep(np.ascontiguousarray(numbers), given)
        raw.append(member.scores(mixed, briefly=True))
    last = data.model
    if whole.estimator is not last.estimator:
        last = Model(whole.estimator, response="raw" if last.raw else "auto")
    given = wrap(_transformed(whole.steps, batch, inputs)).build(np.arange(len(donors)) + n, {})
    offset = pool.offsets(donors[:, 0])
    expected, found = (
        last.predict_plainly(given, len(donors), offset),
        ensemble.outputs(raw, offset),
    )
    allowed = ensemble.link.tolerance * np.abs(expected).max()
    if found.shape != expected.shape or not np.abs(found - expected).max() <= allowed:
        raise Unreadable("the model as read does not reproduce its own predictions")
    data.model.expect(found.shape[1])


def _transformed(steps: Sequence[Any], batch: Any, known: dict[tuple[int, ...], Any]) -> Any:
    """Return the batch after the steps. Members share the work of the steps that they share."""
    if steps and (key := tuple(map(id, steps))) not in known:
        before = _transformed(steps[:-1], batch, known)
        # A step with copy=False writes into its input, which another member may need.
        known[key] = transformed(steps[-1:], copy.deepcopy(before))
    return known[key] if steps else batch


class _ContentPickler(pickle.Pickler):
    def reducer_override(self, thing: Any) -> Any:
        # A lambda does not pickle. One that selects columns plays no part once they are chosen.
        if isinstance(thing, FunctionType):
            return int, (id(thing),)
        # What a function does may change with a variable that it reads.
        return NotImplemented if (done := functions_done(thing)) is None else (list, (done,))
