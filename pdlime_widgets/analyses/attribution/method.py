"""The interface that LIME and Shapley values both implement.

An explanation is made in three steps:

1. A `Masker` reads a row, text or image from the user as an `Instance`, which consists of parts:
   columns, words or segments.
2. An `AttributionMethod` calls the model with some of the parts taken away, and returns `Evidence`.
3. `Evidence.explain` turns that into an `Explanation` of one class.

Only the second step is slow, so a widget keeps the evidence while the user changes the class or
the number of weights.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.limits import SAMPLES
from pdlime_widgets.core.notices import Notice
from pdlime_widgets.core.options import check_optional_count, is_listlike
from pdlime_widgets.core.progress import Progress
from pdlime_widgets.models.model import Model
from pdlime_widgets.results.explanation import Explanation


def check_n_samples(n_samples: object) -> int | None:
    count = check_optional_count("n_samples", n_samples, least=2)
    SAMPLES.check(count or 0)
    return count


class Part(NamedTuple):
    """How an explanation names one column, group of columns, word or segment."""

    feature: Any  # For programs: "age"
    label: str  # For people: "age = 41"
    name: str  # The first half of the label: "age"
    value: str = ""  # The second half: "41"


def naming_fields(parts: Sequence[Part]) -> dict[str, tuple[Any, ...]]:
    """Return the fields of an `Explanation` that say which part each weight belongs to."""
    return {
        "features": tuple(part.feature for part in parts),
        "labels": tuple(part.label for part in parts),
        "names": tuple(part.name for part in parts),
        "values": tuple(part.value for part in parts),
    }


class Instance(ABC):
    """One row, text or image, cut into parts that are numbered from zero."""

    model: Model
    _decision: int | None = None

    @abstractmethod
    def part(self, index: int) -> Part:
        """Return the names of one part."""

    @abstractmethod
    def build_explanation(self, parts: np.ndarray, fields: dict[str, Any]) -> Explanation:
        """Return the result with these fields, plus what this kind of instance adds to it.

        ``parts`` holds the number of the part that each weight belongs to.
        """

    def decision(self, prediction: np.ndarray) -> int:
        """Return the position of the class that a classifier assigns, given its outputs.

        This may need the model's own ``predict``, so the answer is cached.
        """
        if self._decision is None:
            self._decision = self._decide(prediction)
        return self._decision

    @abstractmethod
    def _decide(self, prediction: np.ndarray) -> int: ...


class Candidates(NamedTuple):
    """The instances that `pick` chooses among, and their positions in the user's data."""

    items: list[Any]
    positions: Sequence[int]
    notices: tuple[Notice, ...] = ()


class Masker(ABC):
    """Reads one kind of instance from the user, and knows what replaces a part that is absent.

    An "item" is an instance as the user passes it: a position, a row, a text or an image.
    """

    model: Model
    seed: int

    @abstractmethod
    def read(self, item: Any) -> Instance:
        """Check an item and cut it into parts."""

    def split(self, items: Any) -> list[Any]:
        """Return the user's collection of items as a list."""
        if not is_listlike(items):
            raise InputError("instances must be a list. For a single instance, use explain.")
        return list(items)

    def candidates(self, items: Any) -> Candidates:
        """Return what to pick from, given the ``instances`` argument of `pick`."""
        if items is None:
            raise InputError("This engine holds no data. Pass the instances to pick from.")
        listed = self.split(items)
        return Candidates(listed, range(len(listed)))


@dataclass(kw_only=True, eq=False)
class Evidence(ABC):
    """What a method has learned from the model about one instance, for all outputs at once.

    ``prediction`` holds the model's outputs for the instance itself.
    """

    instance: Instance
    prediction: np.ndarray

    @property
    def decision(self) -> int:
        """The position of the class that a classifier assigns to the instance."""
        return self.instance.decision(self.prediction)

    def output(self, target: Any) -> int:
        """Return the position of the model output that ``target`` means for this instance."""
        outputs = self.instance.model.outputs
        return self.decision if outputs.follows(target) else outputs.position(target)

    @abstractmethod
    def explain(self, n_features: int | None, target: Any) -> Explanation:
        """Return the explanation of one class, with at most ``n_features`` weights."""


class AttributionMethod(ABC):
    """LIME or Shapley values, set up for one model and one kind of instance."""

    kernel: ClassVar[str]
    """The value of the ``kernel`` option that selects this method."""

    @abstractmethod
    def describe(self, noun: str) -> str:
        """Say how absent parts are filled in, in words that follow "LIME with" in a report.

        ``noun`` is what one instance is called, such as "text" or "sequence".
        """

    @abstractmethod
    def examine(self, item: Any, n_features: int | None, progress: Progress) -> Evidence:
        """Call the model around one item.

        ``n_features`` is how many weights will be asked for. It lets a method leave out
        unpromising parts where there are very many.
        """

    def examine_each(
        self, items: list[Any], n_features: int | None, progress: Progress
    ) -> Iterable[Evidence]:
        """Return the evidence for each item, in order."""
        return (self.examine(item, n_features, progress) for item in items)

    @property
    def evidence_depends_on_k(self) -> bool:
        """Whether another ``n_features`` needs new evidence, since `examine` leaves parts out."""
        return False

    @property
    def instances_at_once(self) -> int:
        """How many instances are best examined in one go. It is 1 unless they share work."""
        return 1

    def prepare(self, progress: Progress) -> None:  # noqa: B027
        """Do the work that all instances share, so that parallel workers need not each do it."""
