"""Writes a report as one self-contained HTML file, which the widgets' own script draws."""

import itertools
import os
import shutil
import uuid
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape
from importlib.resources import files
from pathlib import Path
from typing import Any

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.formatting import join_words
from pdlime_widgets.core.limits import REPORT_BYTES
from pdlime_widgets.report.layout import footnote_html
from pdlime_widgets.report.provenance import date_and_versions
from pdlime_widgets.ui.serialization import to_json

_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; \
style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>{styles}</style>
</head>
<body>
<main>
<header class="pdlime"><h1>{title}</h1></header>
{sections}
</main>
<footer class="pdlime"><h2>How this was made</h2><p>{how_made}</p>\
<h2>What this file gives away</h2><p>{reveals}</p></footer>
<script type="module">{script}</script>
</body>
</html>
"""


@dataclass
class Section:
    """One section of a report."""

    static_html: str  # The section as HTML with no script.
    title: str = ""
    summary: list[tuple[str, str]] = field(default_factory=list)  # Questions, and their answers.
    finding: str = ""  # A result's one sentence, for the summary of a page of several.
    # What the page's script draws in place of `static_html`, wherever scripts run.
    data: dict[str, Any] | None = None
    # Takes the place of the section's table on paper, and where scripts do not run.
    paper_html: str = ""
    footnote: str = ""  # The method, in small print at the section's end.
    how_made: list[str] = field(default_factory=list)  # For the footer: how it was computed.
    reveals: list[str] = field(default_factory=list)  # For the footer: what data it gives away.


def page_html(title: str, sections: Sequence[Section]) -> str:
    """Return the whole page. If several sections have titles, those sections are numbered."""
    is_numbered, count = sum(bool(section.title) for section in sections) > 1, itertools.count(1)
    numbers = [next(count) if section.title and is_numbered else 0 for section in sections]
    elements, n_scripted = [], 0
    for number, section in zip(numbers, sections, strict=True):
        heading = ""
        if number:
            heading = f"<h2>{number}. {escape(section.title)}</h2>"
        elif section.title and section.title != title:
            heading = f"<h2>{escape(section.title)}</h2>"
        body = section.static_html
        if section.data is not None:
            n_scripted += 1
            # With no "<" left, nothing in the data can end the script element.
            data = to_json(section.data).replace("<", "\\u003c")
            name = "data" if n_scripted == 1 else f"data-{n_scripted}"
            body = f'<div class="pdlime-still">{body}</div>'
            body += f'<script type="application/json" id="{name}">{data}</script>'
        paper = section.paper_html and f'<div class="pdlime-paper">{section.paper_html}</div>'
        paper += footnote_html(section.footnote) if section.footnote else ""
        summary = _summary_html(section.summary)
        elements.append(f'<section class="pdlime">{heading}{summary}{body}{paper}</section>')
    how_made = _by_part(numbers, [section.how_made for section in sections])
    reveals = _by_part(numbers, [section.reveals for section in sections])
    return _PAGE.format(
        title=escape(title),
        sections="\n".join(elements),
        how_made=escape(f"{date_and_versions()} {how_made}".strip()),
        reveals=escape(reveals or "Only its text."),
        styles=bundle("report.css"),
        script=bundle("report.js") if n_scripted else "",
    )


def _by_part(numbers: Sequence[int], sentences: Sequence[Sequence[str]]) -> str:
    """Return what the sections say in the footer, each text once, after the parts that it is of.

    The texts of sections with no number come first, so that they are not taken for a part's.
    """
    general, parts = dict[str, None](), defaultdict[str, list[str]](list)
    for number, text in zip(numbers, map(" ".join, sentences), strict=True):
        if text and number:
            parts[text].append(str(number))
        elif text:
            general[text] = None
    numbered = (f"Part{'s' * (len(ks) > 1)} {join_words(ks)}: {text}" for text, ks in parts.items())
    return " ".join([*general, *numbered])


def _summary_html(lines: Sequence[tuple[str, str]]) -> str:
    items = "".join(f"<dt>{escape(lead)}</dt><dd>{escape(text)}</dd>" for lead, text in lines)
    return items and f'<dl class="pdlime-summary" aria-label="Summary">{items}</dl>'


def bundle(name: str) -> str:
    """Return a file that esbuild has made from ``js/``."""
    return files("pdlime_widgets").joinpath("static", name).read_text("utf-8")


def check_destination(path: Any) -> Path:
    """Return where to save a report, or raise before any time is spent on making it."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path must be a file name such as 'report.html', not {path!r}.")
    destination = Path(path).expanduser()
    if destination.is_dir():
        raise InputError(f"{destination} is a folder. Add a file name, such as report.html.")
    if destination.suffix.lower() not in ("", ".html", ".htm"):
        raise InputError(
            f"A report is an HTML page, so it cannot be saved as {destination.name}. Call it "
            f"{destination.with_suffix('.html').name}. For a PDF, print that page from a browser."
        )
    if not destination.parent.is_dir():
        raise InputError(f"There is no folder {destination.parent}. Create it first.")
    return destination


def write_atomically(destination: Path, text: str) -> None:
    """Write the file so that a failure leaves any old one untouched."""
    content = text.encode("utf-8", "replace")
    REPORT_BYTES.check(len(content))
    destination = destination.resolve()
    draft = destination.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        if destination.exists():
            shutil.copymode(destination, draft)
        os.replace(draft, destination)
    finally:
        draft.unlink(missing_ok=True)
