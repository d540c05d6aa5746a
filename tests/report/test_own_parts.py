"""The user's own figures, Stylers and Markdown keep their looks, and bring nothing active."""

import base64
import io
import re

import numpy as np
import pandas as pd
import PIL.Image
import pytest
import tinycss2
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st
from IPython.display import Markdown
from matplotlib.figure import Figure

import pdlime_widgets as pw
from pdlime_widgets.report.own_parts import markdown_section, styler_section

FAR = "https://far.invalid/x"
FRAME = pd.DataFrame({"share": [0.125, 0.5], "name": ["a", "b"]})


def page_of(tmp_path, *parts):
    path = pw.save_report(tmp_path / "r.html", parts)
    return BeautifulSoup(path.read_text("utf-8"), "html.parser").main


def rules_of(element):
    """Return each selector in the element's style sheets, with its declarations."""
    rules = (r for style in element("style") for r in tinycss2.parse_stylesheet(style.string or ""))
    return [(tinycss2.serialize(r.prelude), tinycss2.serialize(r.content)) for r in rules]


def looks(page, cell):
    """Return the declarations that apply to a cell, with no spaces."""
    applied = (body for selector, body in rules_of(page) if cell.css.match(selector))
    return ";".join(applied).replace(" ", "")


def check_inert(html):
    page = BeautifulSoup(f"<p>before</p>{html}<p>after</p>", "html.parser")
    assert not page(["script", "a", "link", "iframe", "svg", "object", "form", "meta", "base"])
    for tag in page():
        assert not any(name.startswith("on") or name == "href" for name in tag.attrs)
        assert tag.get("src", "data:image/png").startswith("data:image/png")
        assert not re.search(r"far\.invalid|position:", tag.get("style", ""))
    (box,) = page("div")
    assert [p.text for p in page("p", recursive=False)] == ["before", "after"]
    for selector, body in rules_of(page):
        assert not re.search(r"far\.invalid|position:|@", body)
        scope, inner = (t for t in tinycss2.parse_component_value_list(selector)[::3])
        assert (scope.value, inner.lower_name) == (box["id"], "is")


def test_markdown_is_formatted_and_the_same_string_stays_plain(tmp_path):
    source = "## Why\n\n**Calls** & *plans*, $5 < $6<br>\n\n3. one\n\n|a|\n|-:|\n|`<i>`|"
    page = page_of(tmp_path, Markdown(source, metadata={"a": 1}), source)
    formatted = page.select_one(".pdlime-markdown")
    assert [formatted.find(tag).text for tag in ("h2", "strong", "em", "code")] == [
        "Why",
        "Calls",
        "plans",
        "<i>",
    ]
    assert "$5 < $6" in formatted.text
    assert (formatted.ol["start"], formatted.td["style"]) == ("3", "text-align:right")
    assert "\n\n".join(p.text for p in page.select(".pdlime-words")) == source


@pytest.mark.parametrize(
    "source",
    [
        f"[kept]({FAR})",
        f"[kept][r]\n\n[r]: {FAR}",
        f"![kept]({FAR}.png)",
        "![kept](//far.invalid/x.png) ![](local.png)",
        f"kept <script src='{FAR}'>go('{FAR}')</script>",
        f"<style>@import '{FAR}';</style>kept",
        f"<p style='background: url({FAR}); position: fixed' onclick='go()'>kept</p>",
        f"<svg><a href='{FAR}'><image href='{FAR}'/></a></svg>kept<iframe src='{FAR}'></iframe>",
        f"</div></section></main><meta http-equiv=refresh content='0;{FAR}'>kept<!--",
        f"<img alt=kept src='data:image/svg+xml,<svg><a href=\"{FAR}\"/></svg>'>",
    ],
)
def test_markdown_keeps_its_words_and_loses_scripts_and_addresses(source):
    html = markdown_section(Markdown(f"Text.\n\n{source}")).static_html
    check_inert(html)
    assert "kept" in html
    assert "far.invalid" not in html


def test_an_image_that_is_embedded_in_markdown_is_kept(tmp_path):
    source = "data:image/png;base64,iVBORw0KGgo="
    assert page_of(tmp_path, Markdown(f"![logo]({source})")).img["src"] == source


def test_a_styler_keeps_its_formats_colours_and_hidden_columns_and_is_not_changed(tmp_path):
    styler = (
        FRAME.assign(secret="hush", size=[1, 2])
        .style.format({"share": "{:.1%}", "name": "<b>{}</b>"})
        .highlight_max("share", color="#ffee00")
        .bar("size", color="teal")
        .hide(["secret"], axis="columns")
        .set_caption("Shares")
        .set_table_styles([{"selector": "th", "props": "color: rgb(1, 2, 3)"}])
    )
    before = styler.to_html()
    page = page_of(tmp_path, styler, FRAME.style)
    cells = page.table("td")
    assert [cell.text for cell in cells] == ["12.5%", "a", "1", "50.0%", "b", "2"]
    assert ["background-color:#ffee00" in looks(page, c) for c in cells[::3]] == [False, True]
    assert "linear-gradient(90deg,teal50.0%" in looks(page, cells[2])
    assert ["rgb(1,2,3)" in looks(page, table.th) for table in page("table")] == [True, False]
    assert (page.caption.text, cells[1].b.text) == ("Shares", "a")
    assert "hush" not in str(page)
    assert styler.to_html() == before


@pytest.mark.parametrize("escape", [None, "html"])
def test_a_stylers_values_and_labels_stay_text(escape, tmp_path):
    values = ["<none>", "a<b & c", "<!--", "</table><script>go()</script>"]
    index = pd.MultiIndex.from_product([["<top>"], range(4)])
    styler = pd.DataFrame({"<i>": values}, index).style.format("{}!", escape=escape)
    page = page_of(tmp_path, styler)
    assert [cell.text for cell in page("td")] == [f"{value}!" for value in values]
    assert page.thead("th")[-1].text == "<i>"
    assert (page.tbody.th.text, page.tbody.th["rowspan"]) == ("<top>", "4")


_AWKWARD = [
    *(f"url({FAR})", f"url('{FAR}')", f"u\\72l({FAR})", f"image-set('{FAR}' 1x)", "red"),
    *(f"@import '{FAR}'", f"<a href='{FAR}'>", f"<img src='{FAR}' onerror=go()>", "<script>"),
    *("</style>", "</div>", "body", "~ *", ",", "{", "}", ")", "(", "'", '"', "/*", "\\", " "),
    *("position", "onclick=go()", "td", "&"),
]
_awkward = st.lists(st.sampled_from(_AWKWARD), min_size=1, max_size=4).map("".join)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(_awkward, _awkward, _awkward, _awkward)
def test_nothing_in_a_styler_is_active_or_reaches_outside_its_table(selector, value, markup, extra):
    props = [("background", value), ("position", "fixed"), (extra, "red")]
    styler = (
        FRAME.style.format(lambda _: markup)
        .set_table_styles([{"selector": selector, "props": props}])
        .set_table_attributes(f'style="background:{value}" {extra}')
        .set_caption(markup)
    )
    check_inert(styler_section(styler).static_html)


def pixels(image):
    content = base64.b64decode(image["src"].removeprefix("data:image/png;base64,"))
    assert b"http" not in content
    return np.asarray(PIL.Image.open(io.BytesIO(content)).convert("RGB"))


def test_a_figure_and_its_axes_give_the_same_picture_with_no_link(tmp_path):
    figure = Figure(figsize=(2, 1))
    ax = figure.subfigures(1, 2)[0].add_subplot(title='"<Sales>"', xlabel="year", ylabel="units")
    ax.bar(0, 1, color="#ff0000", url=FAR)
    page = page_of(tmp_path, figure, ax)
    whole, of_axes = page("img")
    assert np.array_equal(pixels(whole), pixels(of_axes))
    assert (pixels(whole) == (255, 0, 0)).all(axis=2).mean() > 0.1
    assert whole["alt"] == '"<Sales>"; units against year'
    assert "far.invalid" not in str(page)
    assert tuple(figure.get_size_inches()) == (2, 1)


def test_what_a_results_plot_returns_can_be_a_part(tmp_path):
    curve = pw.PartialDependence(lambda X: X.share, FRAME).curve("share")
    assert "against share" in page_of(tmp_path, curve.plot(Figure().add_subplot())).img["alt"]
