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
from pdlime_widgets.core.version import __version__
from pdlime_widgets.ui.blocks import Pane, to_json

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
<main class="pdlime">
<h1>{title}</h1>
<noscript>This report needs JavaScript to draw itself.</noscript>
</main>
<footer class="pdlime"><p>{made}</p><p>{holds}</p></footer>
<script type="application/json" id="data">{data}</script>
<script type="module">{script}</script>
</body>
</html>
"""


@dataclass
class Report:
    """The contents of a page. See ``Report`` in ``js/src/report.js``."""

    title: str
    layout: str
    panes: dict[str, Pane]
    made: list[str]  # Sentences on how the numbers were made.
    holds: list[str] = field(default_factory=list)  # Sentences on what data it gives away.
    features: Sequence[dict[str, Any]] = ()
    feature: int = 0
    instances: Sequence[dict[str, Any]] = ()
    instance: int = 0

    def html(self) -> str:
        data = {k: v for k, v in vars(self).items() if k not in ("title", "made", "holds")}
        return _PAGE.format(
            title=escape(self.title),
            made=escape(" ".join([f"Made with pdlime_widgets {__version__}.", *self.made])),
            holds=escape(" ".join(self.holds)),
            styles=bundle("report.css"),
            script=bundle("report.js"),
            # With no "<" left, nothing in the data can end the script element.
            data=to_json(data).replace("<", "\\u003c"),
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
