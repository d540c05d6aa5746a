"""The blocks that only the Check view has. ``js/src/components/check.js`` draws them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from pdlime_widgets.charts.description import Tone
from pdlime_widgets.ui.blocks import Block, CaptionLine, ChartBlock, Entry, Images, Ranking
from pdlime_widgets.ui.markup import html_table


@dataclass(frozen=True)
class Section:
    """Entries under a heading, and a ``note`` under those."""

    heading: str
    items: Sequence[Entry]
    note: str = ""


@dataclass(frozen=True)
class Checklist(Block):
    """The list from which the view's page is chosen."""

    kind = "checklist"
    sections: Sequence[Section]

    def static(self) -> None:
        return None


@dataclass(frozen=True)
class BarTable(Ranking):
    """A ranking with the width of a page, in which each entry takes one line."""

    kind = "bartable"


@dataclass(frozen=True)
class Matrix(Block):
    """A confusion matrix, with the true classes down. ``shares`` are of each true class.

    A click on a cell sends ``action`` with the ``positions`` of its two classes.
    """

    kind = "matrix"
    names: Sequence[str]
    positions: Sequence[int]
    counts: Sequence[Sequence[str]]
    shares: Sequence[Sequence[float]]
    action: str | None = "cell"

    def static(self) -> "Matrix":
        return replace(self, action=None)

    def as_html(self, images: Images) -> Iterator[str]:
        rows = [[f"truly {n}", *counts] for n, counts in zip(self.names, self.counts, strict=True)]
        yield html_table(["", *(f"says {name}" for name in self.names)], rows)


@dataclass(frozen=True)
class Tally:
    """All that changes with the threshold. ``rates`` has a row for each cohort."""

    sentence: str
    matrix: Matrix | None
    rates: Sequence[Sequence[str]]


@dataclass(frozen=True)
class ExampleRow:
    """A row of X with its probability, and the positions of its decided and its true class."""

    position: int
    label: str
    probability: float
    decided: int
    truth: int | None


@dataclass(frozen=True, kw_only=True)
class Decisions(ChartBlock):
    """A slider for the threshold under a histogram of the probabilities, and what follows from it.

    The page has the `Tally` at every one of the ``stops``, so that a drag needs no kernel. ``stop``
    is the one nearest to the threshold, at which itself the counts are ``tally``.
    """

    kind = "decisions"
    tones: Sequence[tuple[Tone, Tone]]  # Each mark's colour below the threshold, and from it up.
    stops: Sequence[float]
    tallies: Sequence[Tally]
    stop: int
    tally: Tally
    headers: Sequence[str]
    cohorts: Sequence[str]
    names: Sequence[str]  # Of the two classes, of which the threshold is for ``target``.
    target: int
    rows: Sequence[ExampleRow]

    def static(self) -> Block:
        tally = replace(self.tally, matrix=self.tally.matrix and self.tally.matrix.static())
        return replace(self, stops=(), tallies=(), tally=tally, rows=())

    def caption(self) -> Iterator[CaptionLine]:
        yield CaptionLine("", self.tally.sentence)

    def as_html(self, images: Images) -> Iterator[str]:
        yield from super().as_html(images)
        if self.tally.matrix:
            yield from self.tally.matrix.as_html(images)
        rows = zip(self.cohorts, self.tally.rates, strict=True)
        yield html_table(self.headers, [[name, *rates] for name, rates in rows])
