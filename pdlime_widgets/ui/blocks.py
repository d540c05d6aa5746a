"""The blocks that screens are made of. A component in ``js/src`` draws each kind of block.

A block holds finished text and charts, so the page formats nothing. It also knows its own static
forms, which is why reports and pictures need no knowledge of any particular block.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, is_dataclass, replace
from typing import Any, ClassVar, Literal, NamedTuple, Self, TypeVar

import numpy as np

from pdlime_widgets.charts import html
from pdlime_widgets.charts.description import Chart, Dots
from pdlime_widgets.core.formatting import count_of
from pdlime_widgets.ui.controls import Control, button
from pdlime_widgets.ui.markup import Cell, html_table, side_by_side
from pdlime_widgets.ui.serialization import PYTHON_ONLY, SENT_AS_NULL

T = TypeVar("T")

Images = Mapping[Chart, str]
"""The ``<img>`` element of each chart on a screen."""

LinkTarget = Callable[[str, Any], int | None]
"""Takes an action and the value that a click sends. Returns what that opens in a report, if any."""

_PICTURED_ENTRIES = 20
_PICTURED_FEATURE_NAMES = 5


class CaptionLine(NamedTuple):
    """A line of a picture's text. In HTML, the ``lead`` is bold."""

    lead: str
    text: str


@dataclass(frozen=True)
class Block:
    """One piece of a screen. The methods other than `static` are called on its static form."""

    kind: ClassVar[str]
    """The name of the component that draws it."""

    def static(self) -> "Block | None":
        """Return the block for a reader with no kernel, or None if it only serves the controls."""
        return self

    def with_links(self, target: LinkTarget) -> Self:
        """Return the block with entries that open what a report holds, and nothing otherwise."""
        return self

    def caption(self) -> Iterator[CaptionLine]:
        """Yield what a figure of the charts alone would fail to say about the current state."""
        yield from ()

    def as_html(self, images: Images) -> Iterator[str]:
        """Yield the block as HTML with no script."""
        for lead, text in self.caption():
            yield html.paragraph(text, lead)

    def figure_charts(self) -> Sequence[Chart]:
        """Return the charts that get full-size axes in a Matplotlib figure."""
        return ()

    def figure_thumbnails(self) -> Sequence[Chart]:
        """Return the charts that get small axes in a Matplotlib figure."""
        return ()

    def disclosure(self, noun: str) -> str:
        """Return a sentence on any data that it reveals. ``noun`` is what an instance is called."""
        return ""


Pane = Sequence[Block | None]
"""None holds the place of an absent block, so that the page need not rebuild those after it."""

Screen = Mapping[str, Pane]
"""The panes by name: "head", "list", "main", "side", "foot", "body" and "progress"."""


def every_block(pane: Pane) -> Iterator[Block]:
    """Yield the pane's blocks in order, including those inside columns."""
    for block in filter(None, pane):
        yield block
        if isinstance(block, Columns):
            for column in block.parts:
                yield from every_block(column)


def static_pane(pane: Pane) -> Pane:
    return [block and block.static() for block in pane]


def static_screen(screen: Screen) -> dict[str, Pane]:
    return {name: static_pane(pane) for name, pane in screen.items() if name != "progress"}


def linked_pane(pane: Pane, target: LinkTarget) -> Pane:
    return [block and block.with_links(target) for block in pane]


def pane_as_html(pane: Pane, images: Images) -> str:
    """Return a static pane as HTML with no script."""
    blocks = list(filter(None, pane))
    if any(isinstance(block, Instances) for block in blocks):
        return ""  # A saved notebook must reveal no row but the one that is explained.
    if any(isinstance(block, Thumbnails) for block in blocks):
        # The thumbnails are not drawn, so their heading and the note on their axis would mislead.
        blocks = [block for block in blocks if not isinstance(block, Toolbar | Sentence)]
    return "".join(piece for block in blocks for piece in block.as_html(images))


def transformed(data: Any, cls: type[T], function: Callable[[T], Any]) -> Any:
    """Return blocks in which every value of a class, however deeply nested, has been replaced."""
    if isinstance(data, cls):
        return function(data)
    if isinstance(data, list | tuple):
        return [transformed(item, cls, function) for item in data]
    if isinstance(data, Chart) or not is_dataclass(type(data)):
        return data
    return replace(data, **{k: transformed(v, cls, function) for k, v in vars(data).items()})


# Text, controls and layout


@dataclass(frozen=True)
class Sentence(Block):
    """A paragraph. If it says what to click, ``static_text`` is the same text without that."""

    kind = "sentence"
    text: str
    style: Literal["sentence", "error", "muted", "outcome", "prompt", "subtitle"] = "sentence"
    static_text: str | None = field(default=None, metadata=PYTHON_ONLY)
    emphasis: str | None = None  # The part of the text that stands out, such as its main number.

    def static(self) -> Block | None:
        if self.style == "prompt":
            return None
        return self if self.static_text is None else Sentence(self.static_text, self.style)

    def caption(self) -> Iterator[CaptionLine]:
        if self.style == "outcome":
            yield CaptionLine("", self.text)

    def as_html(self, images: Images) -> Iterator[str]:
        yield html.paragraph(self.text)


@dataclass(frozen=True)
class Toolbar(Block):
    """A row with a title, controls and a note. The controls in ``more`` are in its menu.

    If the note says what to click, ``static_note`` is the same note without that.
    """

    kind = "controls"
    items: Sequence[Control] = ()
    title: str = ""
    note: str = ""
    more: Sequence[Control] = ()
    static_note: str | None = field(default=None, metadata=PYTHON_ONLY)
    _: KW_ONLY
    title_menu: Control | None = None  # A click on the title opens these choices.
    under_title: Control | None = None
    about: Sequence[str] | None = None  # Sentences at the foot of its menu.

    @classmethod
    def of(cls, *items: Control | None, **fields: Any) -> Self:
        """Return a toolbar of these controls, skipping any None."""
        return cls(tuple(filter(None, items)), **fields)

    def static(self) -> Block | None:
        # The folded controls are not stated: what they change shows as a mode, or in the footer.
        working = [item for item in self.items if item.in_reports == "working"]
        open_tabs = [item.as_words for item in self.items if item.type == "tabs"]
        settings = [item.as_words for item in self.items if item.type != "tabs"]
        own_note = self.note if self.static_note is None else self.static_note
        title = " · ".join(filter(None, [self.title, *open_tabs]))
        note = " · ".join(filter(None, [*settings, own_note]))
        menus = filter(None, [self.title_menu, *self.more])
        menu = next((item for item in menus if item.in_reports == "working"), None)
        return (
            Toolbar(working, title, note, title_menu=menu, about=self.about)
            if title or working or note
            else None
        )

    def as_html(self, images: Images) -> Iterator[str]:
        if self.title or self.note:
            yield html.paragraph(self.note, self.title)
        if self.about:
            yield from Details(self.about).as_html(images)


@dataclass(frozen=True)
class Columns(Block):
    """Panes side by side.

    In a narrow window, the panes after the first take turns, under the titles in ``tabs``. With
    ``titles_charts``, a figure prints each chart's summary above it.
    """

    kind = "columns"
    parts: Sequence[Pane]
    tabs: Sequence[str] | None = None
    widths: Sequence[float] | None = field(default=None, kw_only=True)  # Relative to each other.
    titles_charts: bool = field(default=False, metadata=PYTHON_ONLY)

    def static(self) -> Block:
        return replace(self, parts=[static_pane(pane) for pane in self.parts])

    def with_links(self, target: LinkTarget) -> Self:
        return replace(self, parts=[linked_pane(pane, target) for pane in self.parts])

    def as_html(self, images: Images) -> Iterator[str]:
        yield side_by_side(*(pane_as_html(pane, images) for pane in self.parts))

    def figure_charts(self) -> Sequence[Chart]:
        blocks = (block for pane in self.parts for block in pane if block)
        charts = [chart for block in blocks for chart in block.figure_charts()]
        return [replace(c, title=c.summary) for c in charts] if self.titles_charts else charts


@dataclass(frozen=True)
class Details(Block):
    """The method's own terms and numbers, in a panel that a click opens over the pane."""

    kind = "details"
    lines: Sequence[str]
    beside: bool = False  # Whether its button shares the last line of the block before it.

    def as_html(self, images: Images) -> Iterator[str]:
        yield html.folded("Details", " ".join(self.lines))


@dataclass(frozen=True)
class Mode:
    """Something that is switched on and changes how the pane should be read.

    ``end`` switches it off, and ``action`` takes up an offer. A mode with neither is only a hint.
    """

    name: str
    text: str
    end: Control | None
    action: Control | None = None
    # Whether the text is a result, which the pane should state, rather than a description.
    is_result: bool = field(default=False, metadata=PYTHON_ONLY)

    @classmethod
    def ended_by(cls, action: str, name: str, text: str, verb: str = "remove") -> Self:
        """Return a mode whose name is on a button that sends the action with False."""
        return cls(name, text, button(action, name, False, hint=f"{name}: {verb}"))


@dataclass(frozen=True)
class Modes(Block):
    """A chip for each mode, whose text shows on hover. The static form spells the texts out."""

    kind = "modes"
    items: Sequence[Mode]

    def static(self) -> Block:
        return Modes([Mode(m.name, m.text, None) for m in self.items if m.end or m.action])

    def caption(self) -> Iterator[CaptionLine]:
        for mode in self.items:
            yield CaptionLine(mode.name and f"{mode.name}.", mode.text)


@dataclass(frozen=True)
class ShownNotice:
    """A notice as it is on screen: what is wrong, which control may help, and buttons that do."""

    code: str
    finding: str
    advice: str = ""
    actions: Sequence[Control] = ()


@dataclass(frozen=True)
class Notices(Block):
    kind = "notices"
    items: Sequence[ShownNotice]

    def static(self) -> Block:
        return Notices([ShownNotice(item.code, item.finding) for item in self.items])

    def as_html(self, images: Images) -> Iterator[str]:
        for item in self.items:
            yield html.notice(item.finding)


@dataclass(frozen=True)
class ProgressBar(Block):
    kind = "progress"
    text: str
    share: float
    button: Control

    def static(self) -> None:
        return None


@dataclass(frozen=True, kw_only=True)
class LessonSlider(Control):
    """Moving it brings the lesson's panel at position ``shows`` to the front."""

    shows: int | None = field(default=None, metadata=SENT_AS_NULL)


@dataclass(frozen=True)
class LessonSliders(Block):
    kind = "dials"
    items: Sequence[LessonSlider]

    def static(self) -> Block:
        return Sentence(" ".join(f"{slider.label}: {slider.hint}." for slider in self.items))


@dataclass(frozen=True)
class Sheet(Block):
    """A lesson's small table.

    ``foot`` is a label and a value for a last row. The column at position ``marked`` has been
    overwritten, and ``was`` holds what it had before.
    """

    kind = "sheet"
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    foot: tuple[str, str] | None = field(default=None, metadata=SENT_AS_NULL)
    marked: int | None = field(default=None, metadata=SENT_AS_NULL)
    was: Sequence[str] = ()
    title: str = ""

    def as_html(self, images: Images) -> Iterator[str]:
        footer = [*[""] * (len(self.headers) - 2), *self.foot] if self.foot else []
        yield html_table(self.headers, self.rows, footer)


# Blocks with one main chart


@dataclass(frozen=True)
class ChartBlock(Block):
    """A block that is built around one chart, which its pictures draw."""

    chart: Chart

    def as_html(self, images: Images) -> Iterator[str]:
        yield from super().as_html(images)
        yield images[self.chart]

    def figure_charts(self) -> Sequence[Chart]:
        return [self.chart]

    def disclosure(self, noun: str) -> str:
        if any(isinstance(mark, Dots) and np.size(mark.x) > 1 for mark in self.chart.marks):
            return f"A chart has dots for other {noun}s, from which their values can be read."
        return ""


@dataclass(frozen=True)
class Plot(ChartBlock):
    """Any chart. The other fields name the actions that a click, a box and a drag send."""

    kind = "chart"
    click: str | None = None
    box: str | None = None
    drag: str | None = None

    def static(self) -> Block:
        return Plot(self.chart)


Reading = tuple[str, str, str]
"""The readout at one point of a curve: the number, facts about it, and any reasons for doubt."""


@dataclass(frozen=True)
class CurveSlider:
    """A slider that runs along one axis of a curve or a surface."""

    name: str
    labels: Sequence[str]  # Each stop's value in words. The last may be a missing value.
    places: Sequence[int]  # Each stop's position on the chart.
    stop: int  # The stop that is nearest to the value.
    shown: str  # The value itself, which may lie between two stops.
    field: Control | None  # Lets the user type or choose the value.


@dataclass(frozen=True, kw_only=True)
class Dependence(ChartBlock):
    """A curve with one slider, or a surface with two, and the readout for where they stand."""

    kind = "dependence"
    sliders: Sequence[CurveSlider]
    # The cursor's height and the readout at every stop, so that a drag needs no kernel.
    heights: Sequence[int] | None
    readings: Sequence[Reading]
    reading: Reading  # The readout at the value itself.
    meaning: tuple[str, str]  # The readout's words before and after the features' values.
    # The action that a dragged box sends.
    box: str | None = field(default=None, metadata=SENT_AS_NULL)
    shows_facts: bool = False  # Whether a reading's facts are on screen, and not only on hover.
    is_introduced: bool = False  # Whether the sentence above it names its y-axis.
    # Buttons that take the place of entries in the chart's key.
    groups: Sequence[Control] | None = None

    def static(self) -> Block:
        sliders = [replace(slider, field=None) for slider in self.sliders]
        return replace(self, sliders=sliders, box=None, groups=self.groups and [])

    def caption(self) -> Iterator[CaptionLine]:
        values = " and ".join(f"{slider.name} = {slider.shown}" for slider in self.sliders)
        (number, facts, doubts), (before, after) = self.reading, self.meaning
        yield CaptionLine(number, f"{before} {values}{after}. {facts} {doubts}")


@dataclass(frozen=True)
class WeightRow:
    """One line of a table of weights."""

    name: str
    _: KW_ONLY
    value: str | None = None
    rank: int | None = None  # The position of its bar in the chart, if it has a weight.
    weight: str | None = None
    label: str | None = None
    # What a click on the name sends: the position of a feature, a word or a segment.
    opens: int | None = None
    removed: bool | None = None  # Whether the user has taken this word or segment away.
    member: bool | None = None  # Whether it is a column of the group in the row above.
    note: str | None = None  # The range that the weight is of, if the values are binned.
    was: str | None = None  # The value before an edit.
    now: str | None = None
    field: Control | None = None  # Edits the value, as the slider does.
    slider: Control | None = None
    lock: Control | None = None  # Keeps counterfactuals from changing the value.

    def static(self) -> Self:
        if self.field is None:
            return self
        return replace(self, value=self.field.shown_value, field=None, slider=None, lock=None)


@dataclass(frozen=True, kw_only=True)
class Weights(ChartBlock):
    """An explanation as a table, with a bar from the chart in each row."""

    kind = "weights"
    figures: Sequence[tuple[str, str, str]]  # Each key number, its name and its tooltip.
    rows: Sequence[WeightRow]
    note: str
    subject: str  # The table scrolls back to its top when this changes.
    linked: bool  # Whether the rows stand for words or segments, and light up together with them.

    def static(self) -> Block:
        return replace(self, rows=[row.static() for row in self.rows])

    def with_links(self, target: LinkTarget) -> Self:
        rows = [
            replace(row, opens=None if self.linked else target("feature", row.opens))
            for row in self.rows
        ]
        return replace(self, rows=rows)

    def caption(self) -> Iterator[CaptionLine]:
        for row in self.rows:
            if row.was is not None:
                yield CaptionLine("", f"{row.name} = {row.now} (was {row.was})")

    def as_html(self, images: Images) -> Iterator[str]:
        figures = ", ".join(f"{name} {number}" for number, name, _ in self.figures)
        if figures:
            yield html.paragraph(f"{figures[:1].upper()}{figures[1:]}.")
        yield from super().as_html(images)
        by_rank = {row.rank: row for row in self.rows if row.rank is not None}
        largest = [by_rank[rank] for rank in sorted(by_rank)[:_PICTURED_ENTRIES]]
        numbers = "; ".join(f"{row.label}: {row.weight}" for row in largest)
        yield html.folded("Weights", " · ".join(filter(None, [numbers, self.note])))


# Texts and images


@dataclass(frozen=True)
class Tint:
    """The colour and the tooltip of the words or the segment that one weight is of."""

    tone: Any
    opacity: float
    title: str


@dataclass(frozen=True)
class MarkedText(Block):
    """A text with its weighted words tinted, and its ``removed`` parts struck out.

    A piece is plain text, or a word with the position of its part and the rank of its weight, if
    any. ``trace`` says that the text is a list of tokens.
    """

    kind = "text"
    pieces: Sequence[str | tuple[str, int, int | None]]
    trace: bool
    tints: Sequence[Tint]
    removed: Sequence[int]

    def as_html(self, images: Images) -> Iterator[str]:
        tints = {rank: (t.tone, t.opacity) for rank, t in enumerate(self.tints) if t.tone}
        pieces = [(p, None, None) if isinstance(p, str) else p for p in self.pieces]
        struck = {k for k, (_, part, _) in enumerate(pieces) if part in self.removed}
        tinted = ((text, None if rank is None else tints.get(rank)) for text, _, rank in pieces)
        yield html.tinted(tinted, struck)


@dataclass(frozen=True)
class Segment:
    """An image's segment: its position among the parts, its weight's rank, and its outline."""

    part: int
    rank: int | None
    label: str
    x: Sequence[int]
    y: Sequence[int]


@dataclass(frozen=True)
class MarkedImage(ChartBlock):
    """An image with its weighted segments tinted, and its ``removed`` parts hidden."""

    kind = "image"
    segments: Sequence[Segment]
    tints: Sequence[Tint]
    removed: Sequence[int]

    def static(self) -> Block:
        weighted = [segment for segment in self.segments if segment.rank is not None]
        hidden = [s for s in self.segments if s.rank is None and s.part in self.removed]
        return replace(self, segments=weighted + hidden)


@dataclass(frozen=True)
class Removal(Block):
    """The prediction without the removed words or segments. With no ``value``, it is a hint."""

    kind = "removal"
    text: str
    value: str | None

    def static(self) -> Block | None:
        return self if self.value else None

    def caption(self) -> Iterator[CaptionLine]:
        yield CaptionLine("", f"{self.text} {self.value}.")


# Lists


@dataclass(frozen=True)
class Entry:
    """An item of a list. A click on it sends the list's action, with the value ``opens``.

    A thumbnail has a ``chart`` and a ``hint``, and a ranked entry has ``numbers``.
    """

    name: str
    opens: Any
    _: KW_ONLY
    selected: bool | None = None
    chart: Chart | None = None
    hint: str | None = None
    numbers: Sequence[str] | None = None


@dataclass(frozen=True)
class EntryList(Block):
    """A list of entries. It scrolls back to its top when the ``subject`` changes."""

    items: Sequence[Entry]
    _: KW_ONLY
    action: str | None = None
    subject: str | None = None

    def with_links(self, target: LinkTarget) -> Self:
        action = self.action or "feature"
        return replace(self, items=[replace(e, opens=target(action, e.opens)) for e in self.items])


@dataclass(frozen=True)
class Thumbnails(EntryList):
    """Each feature's curve in small. ``is_complete`` says that it starts with the top features."""

    kind = "thumbnails"
    is_complete: bool = field(default=True, metadata=PYTHON_ONLY)

    def as_html(self, images: Images) -> Iterator[str]:
        if self.items and self.is_complete:
            names = ", ".join(entry.name for entry in self.items[:_PICTURED_FEATURE_NAMES])
            yield html.paragraph(f"The curves that vary most: {names}.")

    def figure_thumbnails(self) -> Sequence[Chart]:
        return [entry.chart for entry in self.items if entry.chart]


@dataclass(frozen=True)
class Ranking(EntryList):
    """Entries with a bar and a number for each measure. Each measure has one of the ``charts``."""

    kind = "ranking"
    charts: Sequence[Chart]
    # With a colour for each chart, the bars lie one under another, and a key names them.
    tones: Sequence[str] | None = field(default=None, kw_only=True)

    def as_html(self, images: Images) -> Iterator[str]:
        rows = [[entry.name, *(entry.numbers or ())] for entry in self.items[:_PICTURED_ENTRIES]]
        yield html_table(["", *(chart.x.title for chart in self.charts)], rows)
        if len(self.items) > _PICTURED_ENTRIES:
            yield html.paragraph(f"These are the first {_PICTURED_ENTRIES}.")

    def figure_charts(self) -> Sequence[Chart]:
        return self.charts

    def disclosure(self, noun: str) -> str:
        if self.action == "instance" and self.items:
            return f"A list names {count_of(len(self.items), noun)}, with what it says of each."
        return ""


@dataclass(frozen=True)
class SelectionContrast(Block):
    """How the selected rows differ from the others in one feature, which a click opens."""

    kind = "contrast"
    name: str
    opens: int | None
    text: str

    def with_links(self, target: LinkTarget) -> Self:
        return replace(self, opens=target("feature", self.opens))

    def as_html(self, images: Images) -> Iterator[str]:
        yield html.paragraph(self.text, self.name)

    def disclosure(self, noun: str) -> str:
        return f"The selected {noun}s appear as their average, and as what sets them apart."


@dataclass(frozen=True)
class ShownCounterfactual:
    """One set of changes, and the prediction after it. ``apply`` makes them the row's edits."""

    text: str
    prediction: str
    doubt: str
    applied: bool
    apply: Control | None = None


@dataclass(frozen=True)
class Counterfactuals(Block):
    """Changes that would reach the goal. Only a Matplotlib figure draws its ``charts``."""

    kind = "counterfactuals"
    text: str
    items: Sequence[ShownCounterfactual]
    quantity: str
    note: str
    charts: Sequence[Chart]

    def static(self) -> Block:
        return replace(self, items=[replace(item, apply=None) for item in self.items])

    def caption(self) -> Iterator[CaptionLine]:
        yield CaptionLine("", self.text)
        for item in self.items:
            doubt = f" ({item.doubt})" if item.doubt else ""
            yield CaptionLine("", f"• {item.text}: {item.prediction}{doubt}")
        yield CaptionLine("", self.note)

    def figure_charts(self) -> Sequence[Chart]:
        return self.charts


@dataclass(frozen=True)
class ColumnHeader:
    """A column of the table of instances. A ``fixed`` one cannot be sorted."""

    title: str
    numeric: bool | None = None
    fixed: bool | None = None
    sort: Literal["ascending", "descending"] | None = None


@dataclass(frozen=True)
class InstanceRow:
    position: int
    cells: Sequence[Cell]
    mistake: bool


@dataclass(frozen=True, kw_only=True)
class Instances(Block):
    """One page of the table of instances.

    ``total`` instances pass the filters, and ``first`` of them come before this page. ``selected``
    is a position in the data, and ``empty`` is what to say if there are no rows.
    """

    kind = "instances"
    noun: str
    headers: Sequence[ColumnHeader]
    rows: Sequence[InstanceRow]
    selected: int | None
    first: int
    total: int
    empty: str
    pager: Sequence[Control] = ()  # The buttons for the previous and the next page.

    def static(self) -> Block:
        return replace(self, pager=())
