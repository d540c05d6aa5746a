"""One self-contained HTML file, drawn by the same code as the widgets."""

import json
import os
import shutil
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.limits import REPORT_BYTES
from pdlime_widgets.core.version import __version__
from pdlime_widgets.report import assets
from pdlime_widgets.views.blocks import Block, sentence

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
<div class="pdlime-panel" id="report"></div>
</main>
<script type="application/json" id="data">{data}</script>
<script type="module">
{script}
main(document.getElementById("report"), JSON.parse(document.getElementById("data").textContent));
</script>
</body>
</html>
"""


@dataclass
class Report:
    """The contents of a page. See ``Report`` in ``js/src/report.js``.

    Attributes
    ----------
    made : list of str
        Sentences on how the numbers were made.
    holds : list of str
        Sentences on what data the file gives away.
    """

    title: str
    made: list[str]
    holds: list[str]
    head: list[Block] = field(default_factory=list)
    thumbnails: Block | None = None
    charts: Sequence[dict[str, Any]] = ()
    chart: int = 0
    table: Block | None = None
    instances: Sequence[dict[str, Any]] = ()
    instance: int = 0

    def html(self) -> str:
        data = {k: v for k, v in vars(self).items() if k not in ("title", "made", "holds")}
        data["foot"] = [
            sentence(
                " ".join([f"Made with pdlime_widgets {__version__}.", *self.made]), muted=True
            ),
            sentence(" ".join(self.holds), muted=True),
        ]
        text = json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
        return _PAGE.format(
            title=escape(self.title),
            styles=assets.styles("report.css"),
            script=assets.script("report.js"),
            # With no "<" left, nothing in the data can end the script element.
            data=text.replace("<", "\\u003c"),
        )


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
