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
from pdlime_widgets.data.table import Table
from pdlime_widgets.fastpath.descriptions import LinearModel
from pdlime_widgets.fastpath.encoder import dense
from pdlime_widgets.fastpath.ensemble import Ensemble
from pdlime_widgets.fastpath.linear import Linear
from pdlime_widgets.fastpath.links import EstimatorLink, Link
from pdlime_widgets.fastpath.member import Member
from pdlime_widgets.fastpath.pipeline import functions_done, trace, transformed
from pdlime_widgets.fastpath.trees.forest import Unreadable
from pdlime_widgets.fastpath.trees.member import Trees
from pdlime_widgets.fastpath.trees.oblivious import Oblivious
from pdlime_widgets.fastpath.trees.oblivious_member import ObliviousTrees
from pdlime_widgets.fastpath.trees.walks import Compiler
from pdlime_widgets.models.libraries import library_of
from pdlime_widgets.models.libraries.base import Reader, unreadable_on_error
from pdlime_widgets.models.meta_estimators import ModelPart, take_apart
from pdlime_widgets.models.model import Model

_CHECKED_ROWS = 16
_SMALL_TABLE = 5_000
_REFUSED = "the model failed on the rows that it was checked with"
_MARGINS = ("raw score", "decision function", "linear predictor")


def fingerprint(model: Model, table: Table, *, traced: bool) -> object:
    """Return something that is unequal after any refit, or raise Unreadable.

    ``traced`` says that the steps were known at the last look.
    """
    parts = list(take_apart(model.estimator, False).walk())
    innermost = [part for part in parts if not part.inner]
    states = [(part.estimator, _reader(part.estimator).state(part.estimator)) for part in innermost]
    steps = list({id(step): step for part in innermost for step in part.steps}.values())
    if not traced:  # An unknown step may be slow to pickle, or depend on more than that holds.
        for part in innermost:
            trace(part.steps, table.sources, table.container.names)
    stream = io.BytesIO()
    with unreadable_on_error("its steps could not be pickled"):
        _ContentPickler(stream, protocol=5).dump((steps, [part.settings for part in parts]))
    return states, steps, stream.getvalue()


def read(model: Model, table: Table, compiler: Compiler) -> Ensemble:
    outputs = model.outputs
    if outputs.measure == "share":
        raise Unreadable("the model gives only its decisions")
    whole, members = take_apart(model.estimator, outputs.measure in _MARGINS), []

    def own_link(part: ModelPart) -> Link:
        found = _reader(part.estimator).read(part.estimator, part.raw)
        member: Member
        if isinstance(found, LinearModel):
            member = Linear(part.steps, found, table, model.blaming)
        elif find_spec("numba") is None:  # Importing it would delay a widget's opening.
            raise Unreadable("numba could not be imported")
        else:
            kind = ObliviousTrees if isinstance(found.forest, Oblivious) else Trees
            member = kind(part.steps, found, table, model.blaming, compiler)
        members.append(member)

        width = len(outputs) if outputs.classifies else None
        probability = outputs.measure == "probability" and not part.raw
        return EstimatorLink.between(found.function, member, width, probability=probability)

    link = whole.link(own_link)
    ensemble = Ensemble(members, link, table)
    _check(model, table, whole, ensemble)
    return ensemble


def _reader(estimator: Any) -> Reader:
    reader = library_of(estimator).find_reader(estimator)
    if reader is None:
        name = type(estimator).__name__
        raise Unreadable(f"a {name} is not an unmodified tree ensemble or linear model")
    return reader


def _check(model: Model, table: Table, whole: ModelPart, ensemble: Ensemble) -> None:
    """Compare with the model on rows mixed from others, which tests each column's source too."""
    rng = np.random.default_rng(0)
    # Transformers cost much per call and little per row, so a small X goes along, to be kept.
    most = min(_SMALL_TABLE, *(member.encoder.at_once for member in ensemble.members))
    kept = not table.inputs.is_sparse and table.n_rows <= most
    pool = table if kept else table.take(rng.integers(table.n_rows, size=_CHECKED_ROWS))
    n, donors = pool.n_rows, rng.integers(pool.n_rows, size=(_CHECKED_ROWS, pool.n_columns))
    batch, raw = pool.with_derived(DerivedColumns()).with_mixed_rows(donors), []
    inputs: dict[tuple[int, ...], Any] = {}
    for member in ensemble.members:
        encoder = member.encoder
        with unreadable_on_error(_REFUSED):  # An encoder has the model refuse what it would refuse.
            given = _transformed(encoder.steps, batch, inputs)
            encoded = encoder.read(given)
        numbers, mixed = np.hsplit(dense(encoded), [n])
        gathered = encoder.gather(numbers[:, :1], numbers, donors)
        if not encoder.agree(gathered, mixed):
            raise Unreadable("a step does not treat each column alone")
        if kept:
            encoder.keep(np.ascontiguousarray(numbers), given)
        raw.append(member.scores(mixed, briefly=True))
    offset = pool.offsets(donors[:, 0])
    with unreadable_on_error(_REFUSED):
        last = model
        if whole.estimator is not model.estimator:
            last = Model(whole.estimator, response="raw" if model.raw else "auto")
        mixed_rows = np.arange(len(donors)) + n
        given = wrap(_transformed(whole.steps, batch, inputs)).build(mixed_rows, {})
        expected = last.predict_plainly(given, len(donors), offset)
        found = ensemble.outputs(raw, offset)  # This may run the user's inverse transform.
    allowed = ensemble.link.tolerance * np.abs(expected).max()
    if found.shape != expected.shape or not np.abs(found - expected).max() <= allowed:
        raise Unreadable("the model as read does not reproduce its own predictions")
    model.expect(found.shape[1])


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
