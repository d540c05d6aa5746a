"""A MkDocs hook that runs the gallery's examples, and shows each figure under its line."""

import base64
import html
import io
import re

from matplotlib import pyplot

EXAMPLE = re.compile(r"^```python\n(.*?)^```$", re.DOTALL | re.MULTILINE)
DOTS_PER_INCH, PIXELS_PER_INCH = 144, 96


def on_page_markdown(markdown, page, **_):
    """MkDocs calls this with each page's source, and renders what it returns."""
    return with_figures(markdown) if page.file.src_uri == "gallery.md" else markdown


def with_figures(markdown):
    """Return the page with a picture after each example that makes a figure."""
    pyplot.switch_backend("agg")
    names = {}

    def run(example):
        exec(compile(example[1], "gallery.md", "exec"), names)
        pictures = [picture(pyplot.figure(number), example[1]) for number in pyplot.get_fignums()]
        pyplot.close("all")
        return "\n\n".join([example[0], *pictures])

    return EXAMPLE.sub(run, markdown)


def picture(figure, code):
    """Return an ``<img>`` that shows the figure at its printed size."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=DOTS_PER_INCH)
    source = f"data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}"
    alt = html.escape(f"The figure that this draws: {' '.join(code.split())}")
    width = round(PIXELS_PER_INCH * figure.get_figwidth())
    return f'<p><img src="{source}" alt="{alt}" width="{width}" style="max-width:100%"></p>'
