"""One self-contained HTML file, drawn by the same code as the widgets."""

import os
import shutil
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape
from importlib.resources import files
from pathlib import Path
from typing import Any

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.limits import REPORT_BYTES
from pdlime_widgets.report.provenance import occasion
from pdlime_widgets.ui.blocks import to_json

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
<footer class="pdlime"><h2>How this was made</h2><p>{made}</p>\
<h2>What this file gives away</h2><p>{holds}</p></footer>
<script type="module">{script}</script>
</body>
</html>
"""


@dataclass
class Section:
    """One section of a page. Where scripts run, ``data`` is drawn in place of ``still``."""

    still: str  # HTML with no script.
    title: str = ""
    data: dict[str, Any] | None = None  # See ``Report`` and ``Handout`` in ``js/src``.
    paper: str = ""  # HTML that stands in for the part's table, on paper and with no script.
    made: list[str] = field(default_factory=list)  # Sentences on how the numbers were made.
    holds: list[str] = field(default_factory=list)  # Sentences on what data it gives away.


def page_of(title: str, parts: Sequence[Section]) -> str:
    titled = [part for part in parts if part.title]
    sections, made, holds, screens = [], [occasion()], [], 0
    for part in parts:
        heading, named = "", []
        if part.title and (len(titled) > 1 or part.title != title):
            number = [one is part for one in titled].index(True) + 1
            heading = f"<h2>{f'{number}. ' * (len(titled) > 1)}{escape(part.title)}</h2>"
            named = [f"Section {number}:"] * (len(titled) > 1)
        made += [*named, *part.made] if part.made else []
        holds += [*named, *part.holds] if part.holds else []
        body = part.still
        if part.data is not None:
            screens += 1
            # With no "<" left, nothing in the data can end the script element.
            data = to_json(part.data).replace("<", "\\u003c")
            name = "data" if screens == 1 else f"data-{screens}"
            body = f'<div class="pdlime-still">{body}</div>'
            body += f'<script type="application/json" id="{name}">{data}</script>'
        paper = part.paper and f'<div class="pdlime-paper">{part.paper}</div>'
        sections.append(f'<section class="pdlime">{heading}{body}{paper}</section>')
    return _PAGE.format(
        title=escape(title),
        sections="\n".join(sections),
        made=escape(" ".join(made)),
        holds=escape(" ".join(dict.fromkeys(holds) if not titled else holds) or "Only its text."),
        styles=bundle("report.css"),
        script=bundle("report.js") if screens else "",
    )


def bundle(name: str) -> str:
    """Return a file that esbuild has made from ``js/``."""
    return files("pdlime_widgets").joinpath("static", name).read_text("utf-8")


def check_destination(path: Any) -> Path:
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
    """Leave either the whole new file or the untouched old one."""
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
