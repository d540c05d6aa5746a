"""Writes charts and sentences as HTML with no script, which even an untrusted notebook shows."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from html import escape

from pdlime_widgets.charts.description import COLORS, Chart, Tone


def document(*parts: str) -> str:
    """Wrap the parts in an element that MathJax ignores, as users' text may hold dollar signs."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def text(words: str) -> str:
    """Escape plain text. Each dollar sign gets its own element, so that no pair looks like math."""
    return escape(words).replace("$", "<span>$</span>")


def paragraph(words: str, lead: str = "") -> str:
    """Return a paragraph of plain text, which starts with ``lead`` in bold."""
    bold = f"<b>{text(lead)}</b> " if lead else ""
    return f'<p style="margin:6px 0;max-width:760px">{bold}{text(words)}</p>'


def folded(title: str, words: str) -> str:
    """Return a paragraph that a click on its title opens."""
    return f"<details><summary>{text(title)}</summary>{paragraph(words)}</details>"


def notice(words: str) -> str:
    style = f"border-left:3px solid {COLORS['caution']};padding-left:8px;margin:6px 0"
    return f'<p class="pdlime-saved-notice" style="{style};max-width:760px">{text(words)}</p>'


def with_stand_ins(chart: Chart) -> Chart:
    """Return the chart for a report, with each mark that would reveal single rows replaced."""
    marks = [mark.stand_in() if mark.stand_in else mark for mark in chart.marks]
    return replace(chart, marks=marks, labels=[one for one in chart.labels if not one.private])


def picture(charts: Sequence[Chart], alt: str) -> str:
    """Return an ``<img>`` that holds the charts as an SVG drawn by Matplotlib."""
    from pdlime_widgets.charts.matplotlib import data_uri  # Matplotlib is slow to import.

    described = escape(alt).replace("$", "&#36;")
    return f'<img src="{data_uri(charts)}" alt="{described}" style="max-width:100%">'


def tinted(
    pieces: Iterable[tuple[str, tuple[Tone, float] | None]], struck: Container[int] = ()
) -> str:
    """Return a text with highlights. Each piece comes with a color and an opacity, or with None.

    The pieces whose positions are in ``struck`` are struck out.
    """

    def span(piece: str, tint: tuple[Tone, float] | None) -> str:
        if tint is None:
            return text(piece)
        red, green, blue = bytes.fromhex(COLORS[tint[0]][1:])
        style = f"background-color:rgba({red},{green},{blue},{tint[1]})"
        return f'<span style="{style}">{text(piece)}</span>'

    box = (
        "white-space:pre-wrap;overflow-wrap:anywhere;max-width:760px;max-height:20em;overflow:auto"
    )
    spans = (
        f"<del>{text(piece)}</del>" if position in struck else span(piece, tint)
        for position, (piece, tint) in enumerate(pieces)
    )
    return f'<div dir="auto" style="{box}">{"".join(spans)}</div>'
