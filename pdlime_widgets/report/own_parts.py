"""The sections for the user's own parts of a report: text, Markdown, Stylers and figures."""

import base64
import copy
import io
import re
import uuid
from html import escape
from typing import TYPE_CHECKING, Any

import PIL.Image

from pdlime_widgets.report.page import Section
from pdlime_widgets.report.sanitize import clean_css, clean_html

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas.io.formats.style import Styler

_DOTS_PER_INCH = 240
_MOST_PIXELS_ACROSS = 4_000
_CSS_PIXELS_PER_INCH = 96

# pandas' own template takes a value such as "<none>" for markup. In this one a value stays text,
# and only what a formatter puts around it is markup.
_STYLER_TEMPLATE = """\
{% macro row(cells) %}<tr>{% for c in cells if c.is_visible != False %}
{%- set value, shown = c.value | string, c.display_value | string -%}
<{{ c.type }}{% if c.id is defined %} id="T_{{ uuid }}_{{ c.id }}"{% endif %} \
class="{{ c.class | e }}" {{ c.attributes }}>
{{- shown.replace(value, value | e) if "<" in value else shown -}}
</{{ c.type }}>{% endfor %}</tr>{% endmacro %}
{% include html_style_tpl %}{{ divider }}<table id="T_{{ uuid }}" {{ table_attributes or "" }}>
{% if caption %}<caption>{{ caption if caption is string else caption[0] }}</caption>{% endif %}
<thead>{% for cells in head %}{{ row(cells) }}{% endfor %}</thead>
<tbody>{% for cells in body %}{{ row(cells) }}{% endfor %}</tbody></table>"""


def text_section(text: str) -> Section:
    paragraphs = re.split(r"\n\s*\n", text.strip())
    return Section(
        "".join(f'<p class="pdlime-words" dir="auto">{escape(p)}</p>' for p in paragraphs)
    )


def markdown_section(markdown: Any) -> Section:
    """Return the section for an object that IPython would display as Markdown."""
    from markdown_it import MarkdownIt  # It is slow to import.

    shown = markdown._repr_markdown_()
    source = shown[0] if isinstance(shown, tuple) else shown  # A pair also holds metadata.
    html = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(source or "")
    return Section(f'<div class="pdlime-markdown" dir="auto">{clean_html(html)}</div>')


def styler_section(styler: "Styler") -> Section:
    """Return the section for a styled table, with its formats and colours."""
    name, divider = uuid.uuid4().hex[:12], uuid.uuid4().hex
    styler = copy.copy(styler)
    styler.template_html = styler.env.from_string(_STYLER_TEMPLATE)
    style, _, table = styler.to_html(table_uuid=name, divider=divider).partition(divider)
    css = style.partition(">")[2].rpartition("</style>")[0]
    n_columns = styler.data.shape[1] + styler.data.index.nlevels
    return Section(
        f"<style>{clean_css(css, f'#S_{name}')}</style>"
        f'<div class="pdlime-styled" id="S_{name}" tabindex="0" style="--columns:{n_columns}">'
        f"{clean_html(table, f'T_{name}')}</div>",
        reveals=["All that its styled tables show."],
    )


def figure_section(figure: "Figure") -> Section:
    """Return the section for a figure. It becomes a PNG, which can hold no link and no script."""
    dpi = min(_DOTS_PER_INCH, _MOST_PIXELS_ACROSS / figure.get_size_inches().max())
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=dpi, bbox_inches="tight", metadata={"Software": None})
    width = round(PIL.Image.open(png).width * _CSS_PIXELS_PER_INCH / dpi)
    source = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
    return Section(
        f'<img class="pdlime-own-figure" src="{source}" width="{width}" '
        f'alt="{escape(_describe(figure))}">',
        reveals=["All that its figures show."],
    )


def _describe(figure: "Figure") -> str:
    """Return the figure's titles and axis labels, for a reader who cannot see it."""
    texts = [figure.get_suptitle()]
    for ax in figure.axes:
        texts += [
            ax.get_title(),
            " against ".join(filter(None, [ax.get_ylabel(), ax.get_xlabel()])),
        ]
    return "; ".join(dict.fromkeys(filter(None, texts))) or "A figure"
