"""The table of instances with their predictions, which can be searched, sorted and paged."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import repeat
from typing import Any, NamedTuple, Self

import numpy as np
from PIL import Image

from pdlime_widgets.analyses.attribution.instance_sets import Images, Texts, as_line
from pdlime_widgets.analyses.attribution.pixels import as_rgb, black_and_white, read_image, shrink
from pdlime_widgets.analyses.comparison.compared_models import ComparedModels
from pdlime_widgets.analyses.comparison.differences import disagree
from pdlime_widgets.charts.page import SMALL_SIDE, data_uri
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.formatting import count_of, format_value, join_words
from pdlime_widgets.core.limits import slices
from pdlime_widgets.core.options import check_count, check_flag, check_text, is_integer
from pdlime_widgets.core.progress import Progress
from pdlime_widgets.core.units import Units
from pdlime_widgets.models.instance_set import InstanceSet, Rows
from pdlime_widgets.ui import controls
from pdlime_widgets.ui.blocks import ColumnHeader, InstanceRow, Instances, Pane
from pdlime_widgets.ui.controls import Control
from pdlime_widgets.ui.jobs import Job, PartialResults, progress_blocks, stop_or_resume
from pdlime_widgets.ui.markup import Cell
from pdlime_widgets.ui.outcomes import Outcomes, Predictions
from pdlime_widgets.ui.parsing import as_text, choose
from pdlime_widgets.ui.view import AUTOMATIC, Actions, Changes, flag_actions

SETTINGS = {"search": "", "mistakes": False, "sort": None, "page": AUTOMATIC}

_MOST_UPDATES = 20
"""How often the table takes in new predictions. Each time, it filters and sorts all the rows."""

_EXCERPT_LENGTH = 240
_THUMBNAIL_PIXELS = 96


class Cutoff(NamedTuple):
    """The class at position ``output`` is the decision from this probability up."""

    output: int
    threshold: float

    def decide(self, predictions: np.ndarray) -> np.ndarray:
        """Return each row's class, or NaN if it has not been predicted. No model is called."""
        others = np.where(np.arange(predictions.shape[-1]) == self.output, -np.inf, predictions)
        own = predictions[..., self.output]
        decisions = np.where(own >= self.threshold, self.output, others.argmax(axis=-1))
        return np.where(np.isnan(own), np.nan, decisions)


class _DecisionsAtCutoff:
    """Reads like an array of decisions, and keeps up as the predictions are filled in."""

    def __init__(self, predictions: np.ndarray, cutoff: Cutoff) -> None:
        self._predictions, self._cutoff = predictions, cutoff

    def __getitem__(self, rows: Any) -> np.ndarray:
        return self._cutoff.decide(self._predictions[rows])


@dataclass(frozen=True, eq=False)
class InstanceTable:
    """The state of the table. Call `changed` once before anything else."""

    instances: InstanceSet
    search: str = ""
    mistakes: bool = False
    # The column to sort by, and whether the order is descending.
    sort: tuple[int, bool] | None = None
    page: int = 0
    # If it is not empty, only the instances at these positions are listed.
    subset: Sequence[int] = ()
    selected: int | None = None
    version: int | None = None  # Which fit of the model the predictions are of.
    predictions: Any = None
    # Predicts the remaining instances in the background. Its value is how many it has done.
    job: Any = None
    cutoff: Cutoff | None = None  # A threshold that replaces the model's own decisions.
    n_predicted: int = 0  # How many predictions the filters and the order are based on.
    outcomes: Any = None
    headers: Sequence[ColumnHeader] = ()
    listed: Any = None  # The positions of the instances that pass the filters, in order.
    is_mistake: Any = None
    # What is wrong with the search, if it is a comparison that cannot be made.
    search_error: str = ""
    rows: Sequence[InstanceRow] = ()  # The current page.

    @property
    def page_size(self) -> int:
        return 12 if isinstance(self.instances, Images) else 40

    def changed(
        self,
        changes: Changes,
        output: int | None,
        selected: int | None,
        subset: Sequence[int] = (),
        cutoff: Cutoff | None = None,
    ) -> Self:
        """Return the next state. ``output`` is the model's column whose predictions are shown."""
        instances, predictions, job = self.instances, self.predictions, self.job
        if self.version != instances.refits.version:
            predictions = self.empty_predictions()
            job = _prediction_job(predictions, instances.batch)
        new = replace(
            self,
            search=check_text("search", changes.get("search", self.search)),
            mistakes=check_flag("mistakes", changes.get("mistakes", self.mistakes)),
            subset=subset,
            cutoff=cutoff,
            selected=selected,
            version=instances.refits.version,
            n_predicted=job.value,
            job=job,
            predictions=predictions,
        )
        is_stale = predictions is not self.predictions or cutoff != self.cutoff
        if is_stale or output != self.outcomes.output:
            outcomes = self.outcomes_of(predictions, output)
            if cutoff is not None:
                decisions: Any = _DecisionsAtCutoff(predictions.values, cutoff)
                outcomes = replace(outcomes, decisions=decisions)
            new = replace(new, outcomes=outcomes, headers=_headers(outcomes))
        new = replace(new, sort=new.checked_sort(changes.get("sort", self.sort)))
        new_query = (new.search, new.mistakes, new.sort) != (self.search, self.mistakes, self.sort)
        new_query |= subset is not self.subset
        if new_query or new.outcomes is not self.outcomes or new.n_predicted != self.n_predicted:
            new = new.filtered_and_sorted()

        page = new.page
        if "page" in changes:
            page = check_count("page", changes["page"], least=0)
        elif "sort" in changes and "search" not in changes:
            page = 0  # A user who sorts wants to see the first rows.
        elif new_query or "search" in changes:
            page = new.page_of_selected(otherwise=0)
        elif selected != self.selected:
            page = new.page_of_selected(otherwise=page)
        page = min(page, max(0, len(new.listed) - 1) // self.page_size)
        if page == self.page and new.listed is self.listed:
            return new
        positions = new.listed[page * self.page_size :][: self.page_size]
        return replace(new, page=page, rows=new.rows_at(positions))

    def empty_predictions(self) -> Any:
        return Predictions(self.instances)

    def outcomes_of(self, predictions: Any, output: int | None) -> Outcomes:
        return Outcomes(self.instances, predictions.values, predictions.decisions, output)

    def checked_sort(self, sort: Any) -> tuple[int, bool] | None:
        if sort is None or sort is self.sort:
            return sort
        sortable = [k for k, header in enumerate(self.headers) if not header.fixed]
        is_pair = isinstance(sort, tuple | list) and len(sort) == 2
        if not is_pair or not is_integer(sort[0]) or sort[0] not in sortable:
            raise InputError(
                "sort must be None, or the position of a column that can be sorted and whether it "
                f"descends, such as (1, True), not {sort!r}.",
                finding="The table cannot be sorted by that column.",
            )
        return int(sort[0]), check_flag("sort's second item", sort[1])

    def filtered_and_sorted(self) -> Self:
        n, is_mistake, search_error = len(self.instances), self.outcomes.mistakes(), ""
        only_mistakes = self.mistakes and self.outcomes.has_mistakes
        passes = is_mistake.copy() if only_mistakes else np.ones(n, dtype=bool)
        if len(self.subset):
            passes &= np.isin(np.arange(n), self.subset)
        if self.search:
            matches, search_error = self.outcomes.find(self.search)
            passes &= matches
        listed = np.flatnonzero(passes)
        if self.sort is not None:
            column, descends = self.sort
            keys = self.outcomes.sort_keys(column)[listed]
            listed = listed[np.argsort(-keys if descends else keys, kind="stable")]
        return replace(self, listed=listed, is_mistake=is_mistake, search_error=search_error)

    def all_listed(self, progress: Progress) -> np.ndarray:
        """Return the positions that pass the filters, once every instance has been predicted."""
        self.job.finish(progress)
        shown = self.outcomes.output, self.selected, self.subset, self.cutoff
        return self.changed({}, *shown).listed

    def page_of_selected(self, otherwise: int) -> int:
        matches = np.flatnonzero(self.listed == self.selected)
        return int(matches[0]) // self.page_size if len(matches) else otherwise

    def rows_at(
        self, positions: np.ndarray, scales: Sequence[float] | None = None
    ) -> list[InstanceRow]:
        """Return the rows of these instances. ``scales`` set how each one's numbers are rounded."""
        if not len(positions):
            return []
        has_new_predictions = self.predictions.fetch(positions)
        is_mistake = self.outcomes.mistakes() if has_new_predictions else self.is_mistake
        columns = (
            positions.tolist(),
            self.instances.shown_labels(positions),
            _outcome_cells(self.outcomes, positions, scales),
            _content_cells(self.instances, positions),
        )
        return [
            InstanceRow(position, [label, *outcome, *content], bool(is_mistake[position]))
            for position, label, outcome, content in zip(*columns, strict=True)
        ]

    def values(self) -> dict[str, Any]:
        page = AUTOMATIC if self.page == self.page_of_selected(otherwise=0) else self.page
        return {"search": self.search, "mistakes": self.mistakes, "sort": self.sort, "page": page}

    def actions(self) -> Actions:
        def sort(sent: Any) -> Changes:
            column = choose(range(len(self.headers)), sent)
            return {"sort": (column, self.sort == (column, False))}

        def select_listed(sent: Any) -> Changes:
            """The arrow keys send a position in the list, which may be on another page."""
            return {"instance": int(choose(self.listed, sent)), "page": sent // self.page_size}

        pages = range(-(-len(self.listed) // self.page_size))
        return {
            **flag_actions("mistakes"),
            "instance": lambda sent: {"instance": choose(range(len(self.instances)), sent)},
            "listed": select_listed,
            "search": lambda sent: {"search": as_text(sent)},
            "page": lambda sent: {"page": choose(pages, sent)},
            "sort": sort,
            "predicting": partial(stop_or_resume, [self.job]),
        }

    @property
    def count(self) -> str:
        """Which instances are on the page, such as "41–80 of 500 rows"."""
        first, total = self.page * self.page_size, len(self.listed)
        span = f"{first + 1:,}–{first + len(self.rows):,} of " if total > len(self.rows) else ""
        return f"{span}{count_of(total, self.instances.noun)}"

    def filter_controls(self) -> list[Control | None]:
        placeholder = "Search, or x > 10" if self.instances.names else "Search"
        label = f"{self.outcomes.mistakes_name.capitalize()} only"
        mistakes = controls.checkbox("mistakes", label, self.mistakes)
        return [
            controls.search("search", "Search", self.search, placeholder),
            mistakes if self.outcomes.has_mistakes else None,
        ]

    def block(self) -> Instances:
        headers = list(self.headers)
        if self.sort is not None:
            column, descends = self.sort
            headers[column] = replace(
                headers[column], sort="descending" if descends else "ascending"
            )
        return Instances(
            noun=self.instances.noun,
            headers=headers,
            rows=self.rows,
            selected=self.selected,
            first=self.page * self.page_size,
            total=len(self.listed),
            empty=self.search_error or "Nothing matches. Clear the search or the filter.",
            pager=controls.pager("page", self.page, self.page_size, len(self.listed)),
        )

    def progress(self) -> Pane:
        return progress_blocks("predicting", [self.job])


def _prediction_job(predictions: Predictions, batch_size: int) -> Job[int]:
    """Return the job that predicts every instance. The first batch is predicted at once."""

    def start(announced: int) -> PartialResults[int]:
        n = len(predictions.values)
        for batch in slices(n, batch_size):
            predictions.fetch(np.arange(batch.start, batch.stop))
            job.done = batch.stop == n
            if job.done or batch.stop - announced >= n / _MOST_UPDATES:
                announced = batch.stop
            yield batch.stop / n, announced

    job = Job("Predicting; sorting and filters use what is done", start, 0)
    job.step()
    return job


def _headers(outcomes: Outcomes) -> list[ColumnHeader]:
    """Return the headers of the label, of the outcomes, and of the instances' own content."""
    instances = outcomes.instances
    headers = [ColumnHeader(instances.noun, numeric=False)]
    headers += [ColumnHeader(title, numeric) for title, numeric in outcomes.titles.items()]
    if not isinstance(instances, Rows):
        title = "content" if isinstance(instances, Texts) else "picture"
        return [*headers, ColumnHeader(title, fixed=True)]
    # A few rows tell a column's kind, and are far quicker to read than all of a long table.
    first_rows = instances.table.take(range(min(len(instances), 200)))
    columns = map(first_rows.column, instances.listed_columns)
    return headers + [ColumnHeader(column.name, column.kind == "number") for column in columns]


def _outcome_cells(
    outcomes: Outcomes, positions: np.ndarray, scales: Sequence[float] | None
) -> list[list[str]]:
    """Return each instance's prediction, and its true value and error if those are known."""
    columns, outputs = outcomes.columns(positions), outcomes.outputs
    sizes = np.abs(np.nan_to_num(columns[-1] if outputs.classifies else columns[0]))
    scales = scales or [1.0 if outputs.bounded else float(sizes.max(initial=0))] * len(positions)

    quantity = outputs.quantity(outcomes.output or 0)

    def text(number: float, title: str, scale: float) -> str:
        if np.isnan(number):
            return format_value(None)
        if outcomes.titles[title]:
            units = Units.of(quantity, scale)
            return {"error": units.signed, "gap": units.amount}.get(title, units.value)(number)
        return outputs.names[int(number)]

    rows = zip(scales, *columns, strict=True)
    return [list(map(text, numbers, outcomes.titles, repeat(scale))) for scale, *numbers in rows]


def _content_cells(instances: InstanceSet, positions: np.ndarray) -> Sequence[Sequence[Cell]]:
    """Return each row's values, each image's thumbnail, or the start of each text."""
    if isinstance(instances, Rows):
        rows = instances.table.take(positions).container
        columns = [map(format_value, rows.series(j).array) for j in instances.listed_columns]
        return list(zip(*columns, strict=True))
    items = map(instances.item, positions)
    if isinstance(instances, Images):
        return [[{"image": _thumbnail(read_image(item))}] for item in items]
    return [[_excerpt(item)] for item in items]


def _excerpt(text: Any) -> str:
    line = " ".join(as_line(text[: 4 * _EXCERPT_LENGTH]).split())
    return line if len(line) <= _EXCERPT_LENGTH else f"{line[:_EXCERPT_LENGTH]}…"


def _thumbnail(image: np.ndarray) -> str:
    """Return a data URI. A tiny image is enlarged without smoothing, so that its pixels show."""
    picture = Image.fromarray(as_rgb(shrink(image, 4 * _THUMBNAIL_PIXELS), black_and_white(image)))
    ratio, is_tiny = _THUMBNAIL_PIXELS / max(picture.size), max(picture.size) <= SMALL_SIDE
    width, height = (max(1, round(side * ratio)) for side in picture.size)
    method = Image.Resampling.NEAREST if is_tiny else Image.Resampling.LANCZOS
    return data_uri(np.asarray(picture.resize((width, height), method)))


# The table for several models


class ComparedRows(Rows):
    """All of X, with several models. A row's prediction is every model's outputs side by side."""

    def __init__(self, compared: ComparedModels) -> None:
        super().__init__(compared.first.data, compared.table)
        self.compared = compared
        self.refits: Any = compared

    @property
    def truth(self) -> np.ndarray | None:
        return Rows(self.data).truth

    @property
    def score(self) -> None:
        """Each model has a score of its own."""
        return None

    @property
    def name(self) -> str:
        return join_words(model.title for model in self.compared.models)

    def predict(self, positions: np.ndarray) -> np.ndarray:
        return self.compared.predict(positions)[0].reshape(len(positions), -1)


class _ComparedPredictions:
    """Like `Predictions`, with one more dimension for the models."""

    def __init__(self, compared: ComparedModels) -> None:
        shape, self._compared = (compared.table.n_rows, len(compared.models)), compared
        self.values = np.full((*shape, len(compared.outputs)), np.nan)
        self.decisions = np.full(shape, np.nan)

    def fetch(self, positions: np.ndarray) -> bool:
        unknown = positions[np.isnan(self.values[positions, 0, 0])]
        if len(unknown):
            self.values[unknown], self.decisions[unknown] = self._compared.predict(unknown)
        return bool(len(unknown))


@dataclass(frozen=True, eq=False)
class _ComparedOutcomes(Outcomes):
    """The gap between the models, the true value, and each model's prediction.

    The rows on which the models disagree take the place of the mistakes.
    """

    instances: ComparedRows

    @cached_property
    def titles(self) -> dict[str, bool]:
        outputs, titles = self.outputs, {"gap": True}
        if self.truth is not None:
            titles["true"] = not outputs.classifies
        for model in self.instances.compared.models:
            if outputs.classifies:
                titles[f"{model.title}: class"] = False
            titles[f"{model.title}: {outputs.measure}"] = True
        return titles

    @property
    def has_mistakes(self) -> bool:
        return True

    @property
    def mistakes_name(self) -> str:
        return "disagreements" if self.outputs.classifies else "largest gaps"

    def columns(self, rows: Any = slice(None)) -> list[np.ndarray]:
        predictions, classifies = self.predictions[rows, :, self.output], self.outputs.classifies
        columns = [np.ptp(predictions, axis=1)]
        if (truth := self.truth) is not None:
            columns.append(truth[rows] if classifies else truth[rows, self.output])
        for decisions, values in zip(self.decisions[rows].T, predictions.T, strict=True):
            columns += [decisions, values] if classifies else [values]
        return columns

    def mistakes(self) -> np.ndarray:
        return disagree(self.columns()[0], self.decisions if self.outputs.classifies else None)


@dataclass(frozen=True, eq=False)
class ComparedTable(InstanceTable):
    """The table with every model's prediction, which can list the rows on which they disagree."""

    instances: ComparedRows

    def empty_predictions(self) -> Any:
        return _ComparedPredictions(self.instances.compared)

    def outcomes_of(self, predictions: Any, output: int | None) -> Outcomes:
        return _ComparedOutcomes(self.instances, predictions.values, predictions.decisions, output)

    def rows_at(
        self, positions: np.ndarray, scales: Sequence[float] | None = None
    ) -> list[InstanceRow]:
        # A disagreement is no model's mistake, so no row is marked as one.
        return [replace(row, mistake=False) for row in super().rows_at(positions, scales)]
