from playwright.sync_api import expect

from tests.browser.reading import (
    choose,
    expect_no_overflow,
    open_options,
    pane,
    serious_violations,
    weight_names,
)
from tests.cases import AWKWARD_NAMES


def whole_names(page):
    """Return the weights' names. One that is shortened is read from its tooltip."""
    read = "(all) => all.map((e) => e.querySelector('.pdlime-shortened')?.title ?? e.innerText)"
    return sorted(weight_names(page).evaluate_all(read))


def test_awkward_names_show_as_typed_and_accessibly_in_both_themes_and_a_narrow_cell(
    notebook, tmp_path
):
    tab = notebook(
        "import pdlime_widgets as pw\nfrom tests.cases import case",
        "model, X, y = case('awkward names')\nedits = {'</script>': 1}",
        "w = pw.explore(model, X, y, feature=X.columns[3], selection=range(9), edits=edits); w",
        "pw.PDWidget(model, X, y, feature=X.columns[2], second_feature=X.columns[3])",
    )
    page = tab.page
    page.set_viewport_size({"width": 880, "height": 1600})
    expect(page.locator(".pdlime-thumbnail")).to_have_count(5)
    assert page.locator(".pdlime").first.bounding_box()["width"] <= 720
    head = pane(page.locator(".pdlime").first, "head")
    title, menu = (
        head.locator(part).bounding_box() for part in (".pdlime-title", ".pdlime-select")
    )
    assert title["x"] + title["width"] <= menu["x"]
    open_options(page.locator(".pdlime").first, "main")
    try:
        for theme, listed in (("Dark", "Pairs"), ("Light", "Features")):
            choose(page, "List", listed)
            tab.theme(theme)
            assert whole_names(page) == sorted(AWKWARD_NAMES)
            assert page.locator(".pdlime mjx-container, .pdlime script").count() == 0
            expect_no_overflow(page)
            assert serious_violations(page) == []
    finally:
        tab.theme("Light")

    # Tab reaches every control that a mouse can work.
    controls = page.locator(".pdlime").first.locator(
        "button, select, input, .pdlime-instance[aria-selected=true]"
    )
    assert controls.evaluate_all("(all) => all.filter((e) => e.tabIndex < 0).length") == 0

    tab.run(f"w.save_html({str(tmp_path / 'r.html')!r}); w.close()")
    report = tab.context.new_page()
    report.set_viewport_size({"width": 700, "height": 900})
    report.goto((tmp_path / "r.html").as_uri())
    for scheme in ("light", "dark"):
        report.emulate_media(color_scheme=scheme)
        assert whole_names(report) == sorted(AWKWARD_NAMES)
        expect_no_overflow(report)
        assert serious_violations(report) == []
