"""What users do with each widget, in one notebook, on each host of ``matrix.py``."""

import contextlib
import io
import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from pdlime_widgets.lessons import worlds
from tests.browser.cells import IMAGE, LESSONS, ODD, PRODUCT, TEXT
from tests.browser.gallery import PROBES
from tests.browser.hosts import BLANK_PICTURES, Tab
from tests.browser.matrix import HOSTS, chosen
from tests.browser.reading import (
    LIGHT_CHURN,
    button,
    choose,
    click,
    command,
    dots,
    drag,
    eventually,
    expect_bqplot,
    expect_line,
    expect_no_overflow,
    expect_reading,
    move_to,
    open_options,
    pane,
    readout,
    slider,
    type_in,
    weight_names,
    weight_numbers,
)
from tests.widgets.screens import number

# With no derived columns, the numbers are those of the textbook definitions.
WIDGETS = {
    "w": "w = wrap(pw.explore(model, X, y, instance=0, derived={}, renderer=renderer))\nw",
    "curve": """curve = pw.PDWidget(
    model, X, feature="total_day_minutes", derived={}, renderer=renderer
)
curve""",
    "rows": "rows = pw.LimeWidget(model, X, y, derived={}, renderer=renderer)\nrows",
    "words": TEXT,
    "picture": IMAGE,
    **LESSONS,
    "line": """from sklearn.linear_model import LinearRegression
square = np.random.default_rng(0).random((30, 2))
linear = LinearRegression().fit(square, square[:, 0])
line = pw.PDWidget(linear, square, renderer=renderer)
line""",
    "marks": "from tests.browser.gallery import gallery\ngallery(renderer)",
}
UNWRAPPED = "wrap = lambda widget: widget"
WRAPPED = "import marimo as mo\nwrap, reruns = mo.ui.anywidget, []"
READER = """reruns.append(w.instance)
mo.md(f"Read: row {w.value['instance']}, {len(w.selection)} selected, {w.prediction:.3f}")"""
BY_DEFINITION = "model.predict_proba(with_value(X, curve.feature, curve.value))[:, 1].mean()"
LIT = re.compile("pdlime-lit")


@pytest.fixture(scope="module", params=chosen())
def host(request):
    return HOSTS[request.param]


@pytest.fixture(scope="module")
def opened(host, launch, tmp_path_factory):
    cells = [f"{LIGHT_CHURN}\nrenderer = {host.renderer!r}", *WIDGETS.values()]
    in_marimo = host.program.startswith("marimo")
    cells = [WRAPPED, *cells, READER] if in_marimo else [BLANK_PICTURES, UNWRAPPED, *cells]
    with host.running(launch(host.browser), tmp_path_factory.mktemp("host"), *cells) as tab:
        expect(tab.page.locator(".pdlime")).to_have_count(len(WIDGETS), timeout=120_000)
        expect_renderer(tab.page, host)
        yield tab


@pytest.fixture
def tab(opened):
    yield opened
    opened.expect_no_complaint()


@pytest.fixture
def widget(tab):
    """Scrolls to a widget, and returns it. None may end with an error showing."""

    def find(name):
        found = tab.page.locator(".pdlime").nth(list(WIDGETS).index(name))
        found.evaluate("(e) => e.scrollIntoView({block: 'center', behavior: 'instant'})")
        return found

    yield find
    expect(tab.page.locator(".pdlime-error")).to_have_count(0)


def expect_renderer(page, host):
    if host.draws_with_bqplot:
        expect_bqplot(page)
        expect(page.locator(".pdlime-plot [data-mark]")).to_have_count(0)
    else:
        expect(page.locator(".pdlime-figure")).to_have_count(0)


def expect_dependence(tab, page):
    expect_reading(page, tab.value(BY_DEFINITION))


def expect_weights(tab, page, position):
    expect(page.get_by_role("heading", name=f"Why row {3333 + position}?")).to_be_visible()
    tab.run(f"e = pw.TabularLime(model, X).explain({position})")
    expect(weight_names(page)).to_have_text(tab.value("e.features"))
    assert weight_numbers(page) == pytest.approx(tab.value("e.weights.tolist()"), abs=5.1e-3)


def says(lesson, text):
    expect(lesson.locator(".pdlime-outcome")).to_contain_text(text)


def expect_colours(page):
    plots = page.locator(".pdlime-plot")
    expect(plots).to_have_count(len(PROBES))
    for plot, (chart, probes) in zip(plots.all(), PROBES, strict=True):

        def check(plot=plot, chart=chart, probes=probes):
            shot = Image.open(io.BytesIO(plot.screenshot())).convert("RGB")
            for (x, y), colour in probes.items():
                at = chart.x.share(x) * shot.width, (1 - chart.y.share(y)) * shot.height
                assert shot.getpixel(tuple(map(int, at))) == pytest.approx(colour, abs=3), (x, y)

        eventually(check)


@pytest.mark.only_on("colab", "oldest", "ipykernel")
def test_installing_us_has_upgraded_nothing(tab, host):
    tab.run("from importlib.metadata import version")
    for name, pinned in host.versions.items():
        assert tab.value(f"version({name!r})").startswith(pinned.rstrip("*"))


def test_every_kind_of_mark_is_painted_where_it_is_described(widget):
    expect_colours(widget("marks"))


def test_every_widget_is_whole_and_hides_its_saved_picture(tab, host):
    if host.program == "classic":  # It does this by itself, if a picture shows before its widget.
        tab.page.evaluate(
            "Jupyter.notebook.get_cells().forEach((c) => c.output_area.scroll_area())"
        )
    expect_no_overflow(tab.page)
    expect(tab.page.locator(".pdlime-snapshot").filter(visible=True)).to_have_count(0)
    clipped = """(all) => all.filter((e) => {
      const output = e.getRootNode().host?.closest(".output-area") ?? e.closest(".output");
      return output && output.scrollHeight > output.clientHeight + 2;
    }).length"""
    assert tab.page.locator(".pdlime").evaluate_all(clipped) == 0


def test_the_slider_and_the_picker_work_from_the_page_and_from_python(tab, widget):
    table, page = widget("rows"), widget("curve")
    handle = slider(page)
    plot = page.locator(".pdlime-plot")
    expect_line(
        page, *tab.value("[curve.result.grid.tolist(), curve.result.average.tolist()]"), width=3.5
    )
    start = tab.value("list(curve.result.grid).index(curve.value)")
    for _ in range(15):
        handle.press("ArrowRight")
    tab.until(f"curve.value == curve.result.grid[{start + 15}]")
    expect_dependence(tab, page)
    table.locator(".pdlime-instance").nth(4).click()
    expect_weights(tab, table, 4)
    tab.page.keyboard.press("ArrowDown")
    expect_weights(tab, table, 5)

    tab.run("curve.value = curve.result.grid[3]; rows.instance = 100")
    shown = tab.value("curve.result.axis.labels[3]")
    expect(handle).to_have_attribute("aria-valuetext", shown)
    expect_dependence(tab, page)
    expect_weights(tab, table, 100)
    expect(table.locator(".pdlime-instance[aria-selected=true]")).to_contain_text("3433")

    click(plot, 0.95)
    tab.until("curve.value > 290")
    expect_dependence(tab, page)
    type_in(page, "Value", "lots")
    expect(page.locator(".pdlime-error")).to_contain_text("takes a number")
    type_in(page, "Value", "271.5")
    tab.until("curve.value == 271.5")
    expect_dependence(tab, page)
    expect(page.locator(".pdlime-error")).to_have_count(0)

    open_options(page, "main")
    choose(page, "Second feature", "international_plan")
    expect(handle).to_have_count(2)
    ticks = page.locator(".pdlime-y-ticks span")
    tab.run("curve.second_feature = 'area_code'")
    expect(ticks).to_have_text(tab.value("list(curve.result.grids[1])[::-1]"))
    tab.run("curve.second_feature = 'international_plan'")
    expect(ticks).to_have_text(["yes", "no"])
    handle.nth(1).press("ArrowUp")
    tab.until("curve.second_value == 'yes'")
    click(plot, 0.1, 0.3)
    tab.until("curve.second_value == 'no' and curve.value < 100")
    expect_reading(page, tab.value("curve.dependence"))


def test_from_the_overview_to_a_mistake_to_a_what_if_that_flips_it(tab, widget, host):
    page = widget("w")
    expect(page.locator(".pdlime-thumbnail")).to_have_count(19)
    page.locator(".pdlime-thumbnail", has_text="total_day_charge").click()
    expect(page.locator(".pdlime-notice[data-code=correlated]").first).to_contain_text(
        "total_day_minutes"
    )
    button(page, "Move together").click()
    tab.until("np.ptp(w.curve.average) > 0.4")

    page.get_by_role("checkbox", name="Mistakes only").check()
    page.get_by_role("searchbox", name="Search", exact=True).fill(
        "number_customer_service_calls < 3"
    )
    missed = "np.flatnonzero((model.predict(X) != y) & (X.number_customer_service_calls < 3))"
    expect(page.get_by_text(f"{tab.value(f'len({missed})')} rows")).to_be_visible()
    mistake = tab.value(f"int(next(i for i in {missed} if y.iloc[i] == 'yes'))")
    page.locator(f".pdlime-mistake[data-position='{mistake}']").press("Enter")
    expect_weights(tab, page, mistake)
    weight_names(page).nth(1).get_by_role("button").click()
    tab.until("w.feature == e.features[1]")

    for feature, value in (("total_day_minutes", "330"), ("total_eve_minutes", "300")):
        type_in(page, feature, value)
    page.get_by_role("combobox", name="voice_mail_plan").select_option(label="no")
    expect(page.get_by_text("the prediction flips to “yes”")).to_be_visible()
    tab.until("w.edits.get('total_eve_minutes') == 300")
    flipped = tab.value(f"model.predict_proba(X.iloc[[{mistake}]].assign(**w.edits))[0, 1]")
    said = pane(page, "side").locator(".pdlime-sentence b")
    eventually(lambda: np.testing.assert_allclose(number(said.inner_text()), flipped, atol=0.0051))
    button(page, "Edited: reset").click()
    tab.until("w.edits == {} and w.prediction < 0.5")

    tab.run("w.feature = 'total_day_minutes'")
    choose(page, "Chart", "Map")
    scatter = pane(page, "main").locator(".pdlime-plot")
    expect(slider(page)).to_have_count(0)
    expect_renderer(page, host)
    scatter.scroll_into_view_if_needed()
    dot = dots(scatter).first.bounding_box()
    tab.page.mouse.click(dot["x"] + dot["width"] / 2, dot["y"] + dot["height"] / 2)
    tab.until(f"w.instance != {mistake}")
    drag(scatter, (0.75, 0.99), (0.95, 0.6))
    tab.until("w.selection and (model.predict(X.iloc[w.selection]) == 'yes').all()")
    assert tab.value("X.total_day_minutes.iloc[w.selection].min()") > 220
    expect(page.get_by_text("What sets them apart")).to_be_visible()
    choose(page, "Chart", "Curve")
    expect(slider(page)).to_have_count(1)
    drag(scatter, (0.1, 0.99), (0.2, 0.7))
    tab.until("X.number_customer_service_calls.iloc[w.selection].mean() > 2.5")

    choose(page, "List", "Pairs")
    page.locator(".pdlime-ranking button").first.click()
    expect(page.locator(".pdlime-pd-slider")).to_have_count(2)


def test_a_controls_own_keys_stay_in_the_widget_and_an_answer_wipes_no_typing(tab, widget):
    page, keys = widget("rows"), tab.page.keyboard
    cells = tab.page.locator(".jp-Cell, .cell, .marimo-cell")
    count = cells.count()
    search = page.get_by_role("searchbox")
    search.click()
    keys.type("state == ")
    tab.run("rows.n_features = 4")
    expect(weight_names(page)).to_have_count(4)
    keys.type("OH")
    expect(search).to_have_value("state == OH")
    expect(search).to_be_focused()
    ohio = tab.value("np.flatnonzero(X.state == 'OH').tolist()")
    expect(page.get_by_text(f"{len(ohio)} rows")).to_be_visible()
    page.locator(".pdlime-instance").first.click()
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        keys.press(key)
    tab.until(f"rows.instance == {ohio[2]}")
    expect(page.locator(f".pdlime-instance[data-position='{ohio[2]}']")).to_be_focused()
    button(page, "Options").press("Enter")
    page.get_by_role("checkbox", name="Group related features").press(" ")
    expect(button(page, "Grouped: remove")).to_be_visible()
    keys.press("Escape")
    assert cells.count() == count


def test_a_refit_shows_at_the_next_action(tab, widget):
    page = widget("line")
    grid = tab.value("line.result.grid.tolist()")
    expect_line(page, grid, grid, width=3.5)
    tab.run("linear.fit(square, 1 - square[:, 0])")
    slider(page).press("Home")
    expect_line(page, grid, [1 - x for x in grid], width=3.5)
    expect_reading(page, 1 - grid[0])


@pytest.mark.only_on("marimo")
def test_a_new_row_or_selection_reruns_the_cells_that_read_the_widget(tab, widget):
    tab.run("w.settings, w.selection, w.instance = {}, [], 0")
    page, reader = widget("w"), tab.page.get_by_text(re.compile(r"^Read: row \d"))
    expect(slider(page)).to_have_count(1)
    page.locator(".pdlime-instance[data-position='2']").click()
    predicted = tab.value("model.predict_proba(X[2:3])[0, 1]")
    expect(reader).to_have_text(f"Read: row 2, 0 selected, {predicted:.3f}")
    expect(page.locator(".pdlime-instance[data-position='2']")).to_be_focused()
    drag(pane(page, "main").locator(".pdlime-plot"), (0.1, 0.99), (0.3, 0.7))
    tab.until("w.selection")
    expect(reader).to_contain_text(f"row 2, {tab.value('len(w.selection)')} selected")
    reruns = tab.value("len(reruns)")
    command(page, "Copy code")
    button(page, "Close").click()
    assert tab.value("len(reruns)") == reruns


@pytest.mark.only_on("lab", "marimo", "firefox")
def test_the_widgets_follow_the_dark_theme(tab, widget):
    def shades():
        """Return how light the paper is, and the ink furthest from it."""
        shot = Image.open(io.BytesIO(readout(widget("line")).locator("..").screenshot()))
        grey = shot.convert("L")
        paper = max(grey.getcolors())[1]
        return paper, max(grey.getextrema(), key=lambda shade: abs(shade - paper))

    def expect_shades(expected):
        assert shades() == pytest.approx(expected, abs=45)

    try:
        tab.theme("Dark")
        eventually(lambda: expect_shades((0, 255)))
    finally:
        tab.theme("Light")
    eventually(lambda: expect_shades((255, 0)))


def test_words_are_highlighted_removed_and_typed(tab, widget):
    page = widget("words")
    text, status = page.locator(".pdlime-text"), page.locator(".pdlime-removal")
    expect(text.locator(".pdlime-lowers")).to_have_text("bad")

    page.locator(".pdlime-mistake").click()
    expect(text).to_have_text(ODD)
    expect(text.locator(".pdlime-raises")).to_have_text(["good", "good"])
    text.get_by_text("good").last.hover()
    expect(page.locator(".pdlime-weights tr").first).to_have_class(LIT)

    text.get_by_text("good").last.click()
    expect(status).to_contain_text("from 90% to 50%")
    expect(text.locator("[aria-pressed=true]")).to_have_text(["good", "good"])
    tab.page.keyboard.press("ArrowLeft")
    tab.page.keyboard.press("Enter")
    expect(status).to_contain_text("Without “good” and “10”")
    page.get_by_role("button", name="Restore all").click()
    expect(status).to_have_text("Click a word to see the prediction without it.")

    page.get_by_role("button", name="Edit the text above").click()
    field = page.get_by_label("Your own text")
    expect(field).to_have_value(ODD)
    field.fill("?!")
    field.press("Shift+Enter")
    field.press("Enter")
    expect(page.locator(".pdlime-error")).to_contain_text("nothing to explain")
    expect(field).to_have_value("?!\n")
    field.fill("スープは最悪でした")
    page.get_by_role("button", name="Explain", exact=True).click()
    expect(text.locator(".pdlime-lowers")).to_have_text("最悪")
    assert tab.value("words.instance") == "スープは最悪でした"

    tab.run("words.instance = 0; words.target = '<i>no</i>'")
    expect(text.locator(".pdlime-raises")).to_have_text("bad")
    expect(page.locator(".pdlime-sentence")).to_contain_text("“<i>no</i>”")


def test_segments_are_linked_hidden_and_refitted_without_the_model(tab, widget):
    page = widget("picture")
    bars, status = page.locator(".pdlime-weights tr"), page.locator(".pdlime-removal")
    page.locator(".pdlime-instance img").last.click()
    segment = page.locator(".pdlime-image .pdlime-raises")
    expect(segment).to_have_attribute("aria-label", re.compile(r"segment 1 \(blue, top right\)"))

    segment.hover()
    expect(bars.first).to_have_class(LIT)
    bars.last.hover()
    expect(segment).not_to_have_class(LIT)
    bars.first.hover()
    expect(segment).to_have_class(LIT)

    segment.click()
    expect(status).to_contain_text("from 60% to 33%")
    segment.press(" ")
    expect(status).to_have_text("Click a segment to see the prediction without it.")

    calls = tab.value("len(calls)")
    page.get_by_label("Class", exact=True).select_option("r")
    expect(page.locator(".pdlime-image .pdlime-lowers")).to_have_attribute("data-part", "1")
    button(page, "Options").click()
    page.get_by_label("Weights (K)").fill("2")
    tab.page.keyboard.press("Tab")
    expect(bars).to_have_count(2)
    assert tab.value("[len(calls), picture.instance, picture.target]") == [calls, 1, "r"]


def press(lesson, slider, key):
    lesson.get_by_role("slider", name=slider).press(key)


def test_the_slider_overwrites_a_column_and_traces_the_curve(widget):
    shown = widget("what_pd_computes")
    for traced in (2, 3):
        press(shown, "Every flat’s area", "ArrowRight")
        says(shown, f"Traced: {traced} of 10")
    rents = worlds.rent(worlds.flats().assign(area=50))
    expect(shown.locator(".pdlime-overwritten b")).to_have_text(["50"] * 6)
    expect(shown.locator("tbody td:last-child")).to_have_text([f"{rent:.0f}" for rent in rents])
    expect(shown.locator("tfoot td")).to_have_text(f"{rents.mean():.1f}")
    expect(dots(shown.locator(".pdlime-plot").first)).to_have_count(
        6 + 3 + 1
    )  # The flats, the means and the cursor.

    shown.get_by_label("Column").select_option("age")
    says(shown, "Traced: 1 of 7")
    shown.get_by_role("button", name="Trace the rest").click()
    says(shown, "The curve is complete")
    shown.get_by_role("button", name="Start again").click()
    says(shown, "Traced: 1 of 7")


def test_each_way_in_which_pd_lies_appears_and_goes(widget):
    shown = widget("when_pd_lies")
    says(shown, "Both curves follow the true effect")
    press(shown, "Correlation", "End")
    says(shown, "PD has parted from the true effect")
    expect(shown.locator(".pdlime-notice")).to_contain_text("height goes with weight")
    expect(shown.get_by_text("200 cm, 40 kg")).to_be_visible()

    shown.get_by_role("button", name="Opposite effects").click()
    says(shown, "PD is flat")
    press(shown, "Patients with the gene", "ArrowRight")
    says(shown, "rises for 36 patients and falls for 24")

    shown.get_by_role("button", name="A sparse range").click()
    button(shown, "Details").click()
    expect(shown.locator(".pdlime-popup")).to_contain_text("Few real rows")
    press(shown, "Fields with over", "End")
    says(shown, "With 150 fields")
    button(shown, "Details").click()
    expect(shown.locator(".pdlime-popup")).not_to_contain_text("Few real rows")

    shown.get_by_role("button", name="Impossible rows").click()
    expect(dots(shown.locator(".pdlime-plot").first)).to_have_count(400 + 400 + 1)


def test_the_line_follows_an_instance_moved_by_mouse_or_by_keyboard(tab, widget):
    shown, mouse = widget("how_lime_works"), tab.page.mouse
    says(shown, re.compile(r"falls by [\d.]+ for each unit of x1"))
    plot = shown.locator(".pdlime-plot").first
    move_to(plot, 3.9 / 7.2, 3 / 4.8)
    mouse.down()
    move_to(plot, 5.6 / 7.2, 0.5, steps=4)
    says(shown, re.compile(r"rises by [\d.]+ for each unit of x1"))
    mouse.up()
    tab.until("abs(how_lime_works.x1 - 2) < 0.05 and abs(how_lime_works.x2) < 0.05")

    press(shown, "Instance’s x2", "ArrowRight")
    tab.until("how_lime_works.x2 == 0.1")
    says(shown, f"predicts {tab.value('how_lime_works.result.prediction'):.2f} here")
    press(shown, "Samples", "ArrowLeft")
    expect(dots(shown.locator(".pdlime-plot").first)).to_have_count(200 + 1)
    press(shown, "Kernel width", "ArrowRight")
    expect(shown).to_contain_text("With σ = 0.8, the 200 samples")
    press(shown, "Features kept", "ArrowLeft")
    expect(shown).to_contain_text("With K = 1, LIME keeps x1,")


def test_draws_scatter_then_settle_and_the_leak_is_caught(widget):
    shown = widget("when_to_doubt_lime")

    def scatter(samples):
        says(shown, f"Over 4 draws of {samples} samples")
        return float(re.search(r"by up to ([\d.]+),", shown.inner_text())[1])

    for _ in range(3):
        shown.get_by_role("button", name="Draw again").click()
    few = scatter("32")
    expect(dots(shown.locator(".pdlime-plot").first)).to_have_count(4 * 5)
    press(shown, "Samples in each draw", "End")
    assert scatter("4,096") < few / 4

    shown.get_by_role("button", name="A leak").click()
    top = shown.locator(".pdlime-weights tr").first
    expect(top).to_contain_text("refund_issued")
    shown.get_by_label("Train without").select_option("refund_issued")
    says(shown, "Without the leak")
    expect(top).not_to_contain_text("refund_issued")


def test_a_report_saved_on_this_host_works_in_its_browser(tab, tmp_path):
    path = tmp_path / "report.html"
    tab.run("w.settings, w.selection, w.edits, w.feature = {}, [], {}, 'total_day_minutes'")
    tab.run(f"w.save_html({str(path)!r}, instances=[0, 5])")
    grid, average = tab.value("[w.curve.grid.tolist(), w.curve.average.tolist()]")
    with contextlib.closing(Tab(tab.context.browser)) as reader:
        page = reader.page
        page.goto(path.as_uri())
        expect_line(page, grid, average, width=3.5)
        slider(page).press("End")
        expect_reading(page, average[-1])
        click(pane(page, "main").locator(".pdlime-plot"), 0.001)
        expect_reading(page, average[0])
        page.locator(".pdlime-instance").nth(1).click()
        expect_weights(tab, page, 5)
        page.locator(".pdlime-thumbnail", has_text="international_plan").click()
        expect(pane(page, "main").locator(".pdlime-x-title")).to_have_text("international_plan")
        expect_no_overflow(page)
        reader.expect_no_complaint()


@pytest.mark.only_on("lab", "colab")
def test_the_charts_are_live_when_bqplots_script_does_not_load(opened):
    with contextlib.closing(type(opened)(opened.context.browser)) as tab:
        page, server, refused = tab.page, opened.server, []
        tab.context.route(re.compile("extensions/bqplot/"), lambda r: refused.append(r.abort()))
        server.open(tab, server.write(BLANK_PICTURES, PRODUCT)).run_all()
        expect(page.locator(".pdlime-figure")).to_be_attached()
        expect(page.locator(".pdlime-thumbnail")).to_have_count(2)
        page.locator(".pdlime-thumbnail", has_text="x1").click()
        expect(page.locator(".pdlime-x-title")).to_have_text("x1")
        click(page.locator(".pdlime-plot"), 0.99)
        tab.until("w.value > 0.8")
        curve = tab.value("[w.curve.grid.tolist(), w.curve.average.tolist()]")
        expect_line(page, *curve, width=3.5)
        expect(page.locator(".pdlime-plot > .pdlime-marks")).to_be_visible()
        assert refused
        assert page.locator(".bqplot").count() == 0
