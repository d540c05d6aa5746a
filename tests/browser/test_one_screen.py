"""Every widget fits a 1440 × 800 laptop, and a narrow cell."""

import pytest
from playwright.sync_api import expect

from tests.browser.reading import (
    LIGHT_CHURN,
    button,
    choose,
    command,
    enter_full_screen,
    expect_bqplot,
    expect_line,
    expect_no_overflow,
    pane,
    slider,
)

# Twins, a thin tail, labels that the model cannot predict, and more rows than are averaged.
WIDE = """import pandas as pd
from sklearn.linear_model import LinearRegression
rng = np.random.default_rng(0)
names = [f"a_measurement_with_a_long_name_{j}" for j in range(80)]
wide = pd.DataFrame(rng.normal(size=(2500, 80)), columns=names)
wide[names[0]] = rng.standard_t(2, 2500)
wide[names[1]] = wide[names[0]] + rng.normal(0, 0.1, 2500)
linear, noise = LinearRegression().fit(wide, wide.iloc[:, :3].sum(axis=1)), rng.normal(size=2500)
from tests.widgets import media"""
WIDGETS = [
    "pw.compare({'old': linear, 'new': linear}, wide, noise, n_samples=256, max_rows=200)",
    "pw.PDWidget(linear, wide, noise, feature=names[0])",
    "pw.LimeWidget(linear, wide, noise, n_features=None)",
    "pw.TextLimeWidget(media.sentiment, ['good food ' * 400, 'bad'] * 30, [0, 1] * 30)",
    "pw.ImageLimeWidget(media.colours, media.IMAGES, segmenter=media.QUARTERS)",
    "pw.lessons.what_pd_computes()",
    "lies = pw.lessons.when_pd_lies(); lies.correlation = 0.95; lies",
    "pw.lessons.how_lime_works()",
    "pw.lessons.when_to_doubt_lime()",
]
TOGETHER = [
    "[data-pane=main] .pdlime-plot",
    ".pdlime-pd-slider",
    ".pdlime-pd-readout",
    ".pdlime-notice",
    ".pdlime-weights .pdlime-number",
    ".pdlime-weights input[type=text]",
    ".pdlime-instance td",
]


def expect_together(page):
    explorer = page.locator(".pdlime").first
    explorer.evaluate("(e) => e.scrollIntoView()")
    for part in TOGETHER:
        expect(explorer.locator(part).first).to_be_in_viewport(ratio=0.98)
    assert explorer.locator(".pdlime-plot").first.bounding_box()["height"] >= 220


def test_each_widget_fits_in_680_pixels_with_notices_and_80_features(notebook):
    tab = notebook(LIGHT_CHURN, WIDE, *WIDGETS)
    page, widgets = tab.page, tab.page.locator(".pdlime")
    expect(widgets).to_have_count(len(WIDGETS))
    expect(widgets.nth(1).locator(".pdlime-notice")).to_have_count(1)
    tab.command("application:toggle-left-area")  # As JupyterLab opens: with the file browser.
    expect_no_overflow(page)
    assert max(widget.bounding_box()["height"] for widget in widgets.all()) <= 680
    page.set_viewport_size({"width": 1130, "height": 800})
    expect_no_overflow(page)


@pytest.fixture
def explorer(notebook):
    """With no derived columns, the curve has a notice about the related charge."""
    cell = "w = pw.explore(model, X, y, feature='total_day_minutes', instance=0, derived={}); w"
    tab = notebook(LIGHT_CHURN, cell)
    expect(tab.page.locator(".pdlime-thumbnail")).to_have_count(19)
    expect_bqplot(tab.page)
    return tab


def expect_curve(tab):
    expect_line(
        tab.page, *tab.value("[w.curve.grid.tolist(), w.curve.average.tolist()]"), width=3.5
    )


def test_the_curve_follows_its_axes_in_full_screen_and_at_700_pixels(explorer):
    page, root = explorer.page, explorer.page.locator(".pdlime")
    enter_full_screen(page)
    assert root.bounding_box() == {"x": 0, "y": 0, "width": 1440, "height": 800}
    expect_curve(explorer)
    command(page, "Exit full screen")
    page.wait_for_function("!document.fullscreenElement")

    page.set_viewport_size({"width": 880, "height": 800})
    assert root.bounding_box()["width"] <= 700
    assert root.bounding_box()["height"] <= 680
    expect_no_overflow(page)
    expect_together(page)
    expect_curve(explorer)


def test_an_error_appears_in_the_pane_where_the_user_acted(explorer):
    page = explorer.page
    for where, name in (("side", "total_eve_minutes"), ("main", "Value")):
        field = page.get_by_role("textbox", name=name, exact=True)
        shown = field.input_value()
        field.fill("lots")
        field.press("Enter")
        expect(pane(page, where).locator(".pdlime-error")).to_be_in_viewport(ratio=1)
        expect(page.locator(".pdlime-error")).to_have_count(1)
        expect(field).to_have_value(shown)


def test_the_button_copies_code_that_restores_what_was_found_by_clicking(explorer):
    page = explorer.page
    explorer.context.grant_permissions(["clipboard-read", "clipboard-write"])
    button(page, "Move together").click()
    slider(page).press("End")
    page.locator(".pdlime-instance").nth(2).click()
    command(page, "Copy code")
    expect(page.locator(".pdlime-code")).to_contain_text("Copied.")
    code = page.evaluate("navigator.clipboard.readText()")
    assert "view.instance = 2" in code
    explorer.run(f"view = pw.explore(model, X, y, derived={{}})\n{code}")
    assert explorer.value(
        "view.value == w.curve.grid[-1] and view.curve.moved == w.curve.moved != ()"
    )
    # Left open, this box would pass for the next one before that has come.
    page.locator(".pdlime-code").get_by_role("button", name="Close").click()
    expect(page.locator(".pdlime-code")).to_have_count(0)
    for leave in (
        lambda: page.keyboard.press("Escape"),
        lambda: explorer.run("w.instance = 5"),
        lambda: choose(page, "Chart", "Map"),
    ):
        command(page, "Copy code")
        expect(page.locator(".pdlime-code")).to_be_visible()
        leave()
        expect(page.locator(".pdlime-code")).to_have_count(0)


def test_a_widget_draws_in_a_tab_that_opens_later_and_takes_a_layout(notebook):
    tab = notebook(
        LIGHT_CHURN,
        "import ipywidgets\nw = pw.PDWidget(model, X, feature='total_day_minutes')\n"
        "w.layout.height = '400px'\n"
        "ipywidgets.Tab([ipywidgets.Label('first'), ipywidgets.HBox([w])], titles=['a', 'later'])",
    )
    tab.page.get_by_role("tab", name="later").click()
    expect_bqplot(tab.page)
    expect_line(
        tab.page, *tab.value("[w.result.grid.tolist(), w.result.average.tolist()]"), width=3.5
    )
    assert tab.page.locator(".pdlime").bounding_box()["height"] == 400
    expect_no_overflow(tab.page)
