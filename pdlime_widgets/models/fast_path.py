"""Reads a model for the fast path, checks the reading against the model, and caches it.

If any stage raises `Unreadable`, the analyses call the model instead. Any other error is a bug in
a reader, and is not caught.
"""

import copy
import io
import pickle
import threading
from collections.abc import Sequence
from importlib.util import find_spec
from types import FunctionType
from typing import Any

import numpy as np

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.options import check_choice
from pdlime_widgets.data.containers import wrap
from pdlime_widgets.data.derivations import DerivedColumns
from pdlime_widgets.data.table import Table
from pdlime_widgets.fastpath.descriptions import LinearModel, TreeModel
from pdlime_widgets.fastpath.encoder import Encoder, dense
from pdlime_widgets.fastpath.ensemble import Ensemble
from pdlime_widgets.fastpath.linear import Linear
from pdlime_widgets.fastpath.links import EstimatorLink, Link
from pdlime_widgets.fastpath.mean_ensemble import MeanEnsemble
from pdlime_widgets.fastpath.member import Member
from pdlime_widgets.fastpath.pipeline import function_operations, trace, transformed
from pdlime_widgets.fastpath.tree_members import ObliviousTrees, Trees
from pdlime_widgets.fastpath.trees.compiler import Compiler
from pdlime_widgets.fastpath.trees.forest import Unreadable
from pdlime_widgets.fastpath.trees.oblivious import Oblivious
from pdlime_widgets.models.libraries import library_of
from pdlime_widgets.models.libraries.base import Reader, unreadable_on_error
from pdlime_widgets.models.meta_estimators import ModelPart, take_apart
from pdlime_widgets.models.model import Model
from pdlime_widgets.models.refit import RefitCheck

_WHAT_IS_READ = {"trees": "trees", "linear": "coefficients"}
"""The values of ``method`` that insist on the fast path."""

_MARGINS = ("raw score", "decision function", "linear predictor")
_CHECKED_ROWS = 16
_MAX_CACHED_ROWS = 5_000
_MODEL_FAILED = "the model failed on the rows that it was checked with"


class FastPath:
    """Gives the analyses the model's `Ensemble`, if it has one and ``method`` allows it.

    The ensemble is cached until ``refits`` notices a refit. In turn, this gives ``refits`` a
    fingerprint of the model, with which a refit can be noticed without a call to the model.
    """

    def __init__(self, model: Model, table: Table, refits: RefitCheck, method: str) -> None:
        self.method = check_choice("method", method, ("auto", "model", *_WHAT_IS_READ))
        self.compiler = Compiler()
        self._model, self._table, self._refits = model, table, refits
        self._lock = threading.Lock()
        self._version: int | None = None
        self._ensemble_or_reason: Ensemble | str = ""
        self._why_no_fingerprint = ""  # Without one, a cached ensemble could go stale unnoticed.
        if self.method != "model":
            refits.fingerprint = self._fingerprint

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_lock": None, "_version": None, "_ensemble_or_reason": ""}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def ensemble(self) -> Ensemble | None:
        """Return the model's ensemble, or None if the caller should call the model."""
        if self.method == "model":
            return None
        current = self._current()
        if isinstance(current, Ensemble):
            return current
        self.decline(current)
        return None

    def for_table(self, table: Table, refits: RefitCheck) -> "FastPath":
        """Return a fast path with the same model and settings, for X with other derived columns."""
        other = FastPath(self._model, table, refits, self.method)
        other.compiler = self.compiler
        return other

    def try_reading_now(self) -> bool:
        """Read the model now if it declares its outputs, and return whether that succeeded.

        Reading checks the model on X. So after it, a new engine need not probe the model, which
        saves slow calls to a Pipeline.
        """
        adapter = self._model.adapter
        declares_outputs = isinstance(adapter.classes, np.ndarray) or adapter.task == "regressor"
        if not declares_outputs or self.method == "model":
            return False
        self._refits.check_fingerprint(reread=False)
        return isinstance(self._current(), Ensemble)

    def decline(self, reason: str, *, plainly: str | None = None) -> None:
        """Say why the fast path cannot be used. That is an error only if ``method`` insists on it.

        If ``reason`` names a Python argument, ``plainly`` says the same for a widget's user.
        """
        if what_is_read := _WHAT_IS_READ.get(self.method):
            raise InputError(
                f"method={self.method!r} cannot be used: {reason}. Use method='auto'.",
                finding=f"Only the model's {what_is_read} may be used, but {plainly or reason}.",
            )

    def _current(self) -> Ensemble | str:
        """Return the ensemble for the model's present fit, or the reason why there is none."""
        refits = self._refits
        with self._lock:
            if not refits.has_checked:
                refits.check_fingerprint()
            if self._why_no_fingerprint:
                return self._why_no_fingerprint
            if self._version != (version := refits.version):
                try:
                    self._ensemble_or_reason = self._read()
                except Unreadable as error:
                    self._ensemble_or_reason = str(error)
                self._version = version
            return self._ensemble_or_reason

    def _read(self) -> Ensemble:
        """Build the ensemble, with a member for each innermost estimator, and check it."""
        try:
            outputs = self._model.outputs
        except InputError as error:  # class_names cannot be checked before a regressor is called.
            raise Unreadable("its outputs are not known until it is called") from error
        if outputs.measure == "share":
            raise Unreadable("the model gives only its decisions")
        members: list[Member] = []

        def add_member(part: ModelPart) -> Link:
            description = _reader(part.estimator).read(part.estimator, part.raw)
            members.append(member := self._make_member(part.steps, description))
            binary_total = None
            if outputs.classifies and len(outputs) != member.n_scores:
                if (member.n_scores, len(outputs)) != (1, 2):
                    raise Unreadable("the model does not give one score for each output")
                binary_total = float(outputs.measure == "probability" and not part.raw)
            inverse_link = description.inverse_link
            return EstimatorLink(inverse_link, member.n_scores, member.tolerance, binary_total)

        def build(part: ModelPart) -> Ensemble:
            members.clear()
            link = part.build_link(add_member)
            return Ensemble(members, link, self._table)

        root = take_apart(self._model.estimator, outputs.measure in _MARGINS)
        if self._model.members:
            ensemble: Ensemble = MeanEnsemble(list(map(build, root.inner)), self._table)
        else:
            ensemble = build(root)
        _check_against_model(ensemble, self._model, self._table, root)
        if self.method not in ("auto", ensemble.method):
            raise Unreadable(f"the model is read by its {_WHAT_IS_READ[ensemble.method]}")
        return ensemble

    def _make_member(self, steps: Sequence[Any], description: TreeModel | LinearModel) -> Member:
        errors = self._model.diagnosing_errors
        if isinstance(description, LinearModel):
            return Linear(steps, description, self._table, errors)
        if find_spec("numba") is None:  # Importing it here would delay a widget's opening.
            raise Unreadable("numba could not be imported")
        kind = ObliviousTrees if isinstance(description.forest, Oblivious) else Trees
        return kind(steps, description, self._table, errors, self.compiler)

    def _fingerprint(self) -> object:
        """Return a value that compares unequal after any refit, or None for an unreadable model."""
        was_read = not self._why_no_fingerprint and isinstance(self._ensemble_or_reason, Ensemble)
        try:
            fingerprint = _fingerprint(self._model.estimator, self._table, check_steps=not was_read)
        except Unreadable as error:
            self._why_no_fingerprint = str(error)
            return None
        self._why_no_fingerprint = ""
        return fingerprint


def _reader(estimator: Any) -> Reader:
    reader = library_of(estimator).find_reader(estimator)
    if reader is None:
        name = type(estimator).__name__
        raise Unreadable(f"a {name} is not an unmodified tree ensemble or linear model")
    return reader


def _fingerprint(model: Any, table: Table, *, check_steps: bool) -> object:
    """Return the fingerprints of a model's estimators, with its steps and a pickle of them."""
    parts = list(take_apart(model, False).walk())
    innermost = [part for part in parts if not part.inner]
    estimators = [part.estimator for part in innermost]
    fingerprints = [(one, _reader(one).fingerprint(one)) for one in estimators]
    steps = list({id(step): step for part in innermost for step in part.steps}.values())
    if check_steps:  # An unknown step may be slow to pickle, or depend on more than its pickle.
        for part in innermost:
            trace(part.steps, table.sources, table.container.names)
    stream = io.BytesIO()
    with unreadable_on_error("its steps could not be pickled"):
        _FingerprintPickler(stream, protocol=5).dump((steps, [part.settings for part in parts]))
    return fingerprints, steps, stream.getvalue()


class _FingerprintPickler(pickle.Pickler):
    """Pickles steps only so that the bytes can be compared. They cannot be loaded again."""

    def reducer_override(self, thing: Any) -> Any:
        # A lambda cannot be pickled. One that selects columns plays no part after fitting.
        if isinstance(thing, FunctionType):
            return int, (id(thing),)
        # What a FunctionTransformer does may change with a variable that its function reads.
        operations = function_operations(thing)
        return NotImplemented if operations is None else (list, (operations,))


def _check_against_model(ensemble: Ensemble, model: Model, table: Table, root: ModelPart) -> None:
    """Raise Unreadable unless the ensemble reproduces the model on a few synthetic rows.

    Each of their cells comes from another row of X. So the same rows also test that each encoded
    column depends only on the column of X that it was traced to.
    """
    rng = np.random.default_rng(0)
    # Transformers cost much for each call and little for each row. So a small X is encoded in the
    # same batch, and cached.
    max_rows = min(_MAX_CACHED_ROWS, *(member.encoder.max_rows for member in ensemble.members))
    caches_x = not table.inputs.is_sparse and table.n_rows <= max_rows
    pool = table if caches_x else table.take(rng.integers(table.n_rows, size=_CHECKED_ROWS))
    donors = rng.integers(pool.n_rows, size=(_CHECKED_ROWS, pool.n_columns))
    batch = pool.with_derived(DerivedColumns()).with_mixed_rows(donors)  # The pool comes first.
    transformed_batches: dict[tuple[int, ...], Any] = {}
    scores = []
    for member in ensemble.members:
        encoder = member.encoder
        with unreadable_on_error(_MODEL_FAILED):
            inputs = _transform_once(encoder.steps, batch, transformed_batches)
        encoded = _encode_or_decline(encoder, inputs, model, batch)
        real, synthetic = np.hsplit(encoded, [pool.n_rows])
        if not encoder.agree(encoder.mix(real[:, :1], real, donors), synthetic):
            raise Unreadable("a step does not treat each column alone")
        if caches_x:
            encoder.cache_x(np.ascontiguousarray(real), inputs)
        scores.append(member.scores(synthetic, skip_compiling=True))
    offset = pool.offsets(donors[:, 0])
    with unreadable_on_error(_MODEL_FAILED):
        last = model  # Calling only the last step saves running the transformers again.
        if root.estimator is not model.estimator:
            last = Model(root.estimator, response="raw" if model.raw else "auto")
        inputs = wrap(_transform_once(root.steps, batch, transformed_batches))
        synthetic_inputs = inputs.build(pool.n_rows + np.arange(len(donors)), {})
        expected = last.predict_undiagnosed(synthetic_inputs, len(donors), offset)
        actual = ensemble.outputs(scores, offset)  # This may run the user's inverse transform.
    allowed = ensemble.link.tolerance * np.abs(expected).max()
    if actual.shape != expected.shape or not np.abs(actual - expected).max() <= allowed:
        raise Unreadable("the model as read does not reproduce its own predictions")
    model.set_n_outputs(actual.shape[1])


def _encode_or_decline(encoder: Encoder, inputs: Any, model: Model, batch: Any) -> np.ndarray:
    """Encode the transformed batch. Raise Unreadable if the data is at fault, and not a reader."""
    try:
        return dense(encoder.encode_transformed(inputs))
    except Unreadable:
        raise
    except (TypeError, ValueError) as error:
        raise Unreadable(f"its input could not be converted to numbers ({error})") from error
    except Exception:
        with unreadable_on_error(_MODEL_FAILED):  # The error may be the model's own refusal.
            model.predict_undiagnosed(batch, batch.shape[0])
        raise


def _transform_once(steps: Sequence[Any], batch: Any, cache: dict[tuple[int, ...], Any]) -> Any:
    """Return the batch after the steps. With the cache, steps that members share run only once."""
    if not steps:
        return batch
    if (key := tuple(map(id, steps))) not in cache:
        before = _transform_once(steps[:-1], batch, cache)
        # A step with copy=False writes into its input, which another member may need.
        cache[key] = transformed(steps[-1:], copy.deepcopy(before))
    return cache[key]
