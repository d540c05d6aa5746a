import base64
import contextlib
import subprocess
import sys

import nbformat
import pytest
from IPython.display import Markdown
from playwright.sync_api import expect

import pdlime_widgets as pw
from pdlime_widgets.results.sentences import curve_sentence, reasons_sentence
from tests.browser.hosts import Tab
from tests.browser.reading import (
    eventually,
    expect_line,
    expect_reading,
    serious_violations,
    weight_names,
    weight_numbers,
)
from tests.fitted import churn, penguins

PENGUINS = "import pdlime_widgets as pw\nfrom tests.fitted import penguins"


def test_an_exported_file_works_offline_and_shows_the_engines_numbers(tab, tmp_path):
    model, X, y = penguins()
    with contextlib.closing(pw.explore(model, X, y)) as explorer:
        path = explorer.save_html(tmp_path / "r.html", instances=[0, 160, 300])
    page, requests = tab.page, []
    tab.context.set_offline(True)
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())

    page.get_by_role("combobox", name="Feature").select_option(label="flipper_length_mm")
    curve = pw.PartialDependence(model, X).curve("flipper_length_mm", ice=True)
    expect_line(page, curve.grid, curve.average, width=3.5)
    slider = page.locator(".pdlime-pd-slider input")
    averages = [*curve.average, pw.PartialDependence(model, X).at("flipper_length_mm", None)]
    for key, point in (("Home", 0), ("ArrowRight", 1), ("End", -1), ("ArrowLeft", -2)):
        slider.press(key)
        expect_reading(page, averages[point])
    page.locator(".pdlime-instance").nth(1).click()
    expect_line(page, curve.grid, curve.ice[160], width=1.6)
    expected = pw.TabularLime(model, X).explain(160, target="Adelie")
    expect(weight_names(page)).to_have_text(list(expected.features))
    assert weight_numbers(page) == pytest.approx(expected.weights, abs=5.1e-3)
    page.locator(".pdlime-thumbnail", has_text="island").click()
    expect(page.locator(".pdlime-pd-readout")).to_contain_text("island = ")
    expect(page.locator("[data-pane=main]")).to_contain_text("island goes with")
    page.locator("[data-pane=drivers] button", has_text="year").click()
    expect(page.get_by_role("heading", name="How does year change")).to_be_in_viewport()
    assert requests == [path.as_uri()]

    page.emulate_media(media="print")
    expect(slider).to_be_hidden()
    expect(page.locator(".pdlime-chart").first).to_be_visible()


def test_a_page_of_several_parts_reads_on_a_phone_on_paper_and_with_no_script(browser, tmp_path):
    model, X, y = penguins()
    wide = X.head(3).join(X.head(3).add_suffix("_as_first_measured"))
    with (
        contextlib.closing(
            pw.explore(model, X, y, feature="year", selection=range(30))
        ) as explorer,
        contextlib.closing(pw.LimeWidget(model, X, y, instance=160)) as lime,
    ):
        address = pw.save_report(tmp_path / "r.html", ["Read <me>", explorer, wide, lime]).as_uri()
    said = [curve_sentence(explorer.curve), reasons_sentence(lime.result)]
    said += ["30 rows selected", "Read <me>"]
    for scripts in (True, False):
        with contextlib.closing(Tab(browser, width=390, java_script_enabled=scripts)) as phone:
            page = phone.page
            page.goto(address)
            for words in said:
                expect(page.get_by_text(words).last).to_be_visible()
            assert page.evaluate("document.documentElement.scrollWidth") == 390
            expect(page.get_by_role("slider")).to_have_count(int(scripts))
            if scripts:
                assert page.locator(".pdlime-plot").first.bounding_box()["height"] > 200
                table = page.locator(".pdlime-instances").first
                assert table.evaluate("(box) => (box.scrollLeft = 99, box.scrollLeft)") == 99
                assert serious_violations(page) == []
            page.set_viewport_size({"width": 690, "height": 1000})
            page.emulate_media(media="print")
            printed = page.locator("thead th").filter(visible=True).all_inner_texts()
            assert [printed.count(name) for name in wide] == [3] * X.shape[1] + [1] * X.shape[1]
            assert page.evaluate("document.documentElement.scrollWidth") == 690
            phone.expect_no_complaint()


# Ticks thin out with the width. Paper gets the table cut into several, and no menu of features.
_WORDS = """() => {
    const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    const skipped = ".pdlime-x-ticks, .pdlime-paper, .pdlime-instances, .pdlime-select";
    const words = [];
    while (walker.nextNode()) {
        const [text, box] = [walker.currentNode.data.trim(), walker.currentNode.parentElement];
        if (!text || box.closest(skipped)) continue;
        const isShown = box.checkVisibility({visibilityProperty: true});
        const mayCut = getComputedStyle(box).textOverflow === "ellipsis";
        const isCut = mayCut && box.scrollWidth > box.clientWidth + 1;
        if (isShown && box.getClientRects()[0]?.height && !isCut) words.push(text);
    }
    return words;
}"""


def test_a_report_has_the_same_text_at_every_width_and_in_print(tab, tmp_path):
    model, X, y = penguins()
    with (
        contextlib.closing(pw.explore(model, X, y, feature="body_mass_g", n_samples=200)) as one,
        contextlib.closing(pw.compare({"a": model, "b": model}, X, y, n_samples=200)) as both,
    ):
        one.settings = {"counterfactuals": True, "overview": "pairs", "centred": True}
        both.settings = {"observed": True}
        tab.page.goto(pw.save_report(tmp_path / "r.html", [one, both]).as_uri())
    wide = tab.page.evaluate(_WORDS)
    assert {"What should you be careful of?", "Which features help?"} <= set(wide)
    for width, media in [
        (660, "screen"),
        (390, "screen"),
        (690, "print"),
    ]:
        tab.page.set_viewport_size({"width": width, "height": 900})
        tab.page.emulate_media(media=media)
        assert tab.page.evaluate(_WORDS) == wide, (width, media)


_ON_PAPER = """() => {
    const shown = (selector) =>
        [...document.querySelectorAll(selector)].filter((e) => e.checkVisibility());
    const isClipped = (e) =>
        getComputedStyle(e).overflow !== "visible" &&
        (e.scrollWidth > e.clientWidth + 1 || e.scrollHeight > e.clientHeight + 1);
    const maySplit = (e) => getComputedStyle(e).breakInside !== "avoid";
    return {
        width: document.documentElement.scrollWidth,
        controls: shown("input, select, textarea").length,
        clipped: shown("main :is(div, p, span, table)").filter(isClipped).map((e) => e.outerHTML),
        tallest: Math.max(...shown(".pdlime-pane, img").map((e) => e.offsetHeight)),
        splittable: shown(".pdlime-chart, img").some(maySplit),
    };
}"""


def test_on_a4_nothing_is_clipped_or_cut_and_no_control_is_printed(tab, tmp_path):
    model, X, y = churn("light")
    wide = X.describe().style.background_gradient()
    far = Markdown("![](https://far.invalid/x.png) " + "long" * 99)
    with contextlib.closing(pw.explore(model, X, y, cohorts="area_code", n_samples=200)) as one:
        path = pw.save_report(tmp_path / "r.html", [one, far, wide, one.curve.plot()])
    requests = []
    tab.context.set_offline(True)
    tab.page.on("request", lambda request: requests.append(request.url))
    tab.page.goto(path.as_uri())
    tab.page.set_viewport_size({"width": 688, "height": 1001})  # A4 within the page's margins
    tab.page.emulate_media(media="print")
    paper = tab.page.evaluate(_ON_PAPER)
    assert paper.pop("tallest") < 1001
    assert paper == {"width": 688, "controls": 0, "clipped": [], "splittable": False}
    expect(tab.page.locator(".pdlime-matrix")).to_be_visible()
    assert requests == [path.as_uri()]


def test_an_exported_surface_has_two_sliders(tab, tmp_path):
    with contextlib.closing(
        pw.PDWidget(*penguins(), feature="island", second_feature="year")
    ) as widget:
        tab.page.goto(widget.save_html(tmp_path / "r.html").as_uri())
        for slider, key in zip(tab.page.get_by_role("slider").all(), ("End", "Home"), strict=True):
            slider.press(key)
        expect_reading(tab.page, widget.result.average[-1, 0])


def expect_last_state(page, words):
    snapshots = page.locator(".pdlime-snapshot")
    expect(snapshots).to_have_count(len(words))
    for snapshot, said in zip(snapshots.all(), words, strict=True):
        expect(snapshot).to_be_visible()
        expect(snapshot).to_contain_text(said)
        assert (
            snapshot.locator("img").first.evaluate(
                "(img) => img.decode().then(() => img.naturalWidth)"
            )
            > 300
        )
    source = snapshots.first.locator("img").get_attribute("src")
    assert b"island" in base64.b64decode(source.partition(",")[2])


def test_a_saved_notebook_shows_the_last_state_reopened_and_converted(lab, tab, browser, tmp_path):
    name = lab.write(
        PENGUINS,
        "w = pw.PDWidget(*penguins()); w",
        "l = pw.LimeWidget(*penguins()); l",
        "e = pw.explore(*penguins(), instance=0); e",
        "w.feature = 'island'; e.edits = {'year': 2009}",
    )
    lab.open(tab, name).run_all()
    # After a reload, JupyterLab no longer knows which output an update is for.
    expect(tab.page.locator(".pdlime-snapshot")).to_contain_text(["island", "row 0", "2009"])
    tab.command("docmanager:save")
    tab.page.reload()
    page, words = tab.page, ["island = Dream", "Why row 6?", "year = 2009 (was 2007)"]
    page.locator(".pdlime-pd-slider input").first.press("ArrowRight")
    page.locator(".pdlime-instance").nth(6).click()
    tab.command("docmanager:save")  # Too soon for the pictures, so it is repeated for them.
    snapshots = page.locator(".pdlime-snapshot")
    expect(snapshots).to_contain_text(words)
    expect(snapshots.filter(visible=True)).to_have_count(0)

    def is_saved():
        page.wait_for_timeout(100)  # The page's requests wait for Playwright to let them through.
        assert all(said in (lab.folder / name).read_text("utf-8") for said in words)

    eventually(is_saved)

    # Under other names, the copies have no kernel's widgets to find. Any edit loses the trust.
    saved = nbformat.read(lab.folder / name, 4)
    nbformat.write(saved, lab.folder / f"trusted-{name}")
    saved.cells[0].source += "\n"
    nbformat.write(saved, lab.folder / f"untrusted-{name}")
    converted = tmp_path / "page.html"
    convert = [sys.executable, "-m", "nbconvert", "--to", "html", "--stdout", lab.folder / name]
    converted.write_bytes(subprocess.run(convert, check=True, capture_output=True).stdout)

    with contextlib.closing(Tab(browser)) as reader:
        for copy, trusted in ((f"trusted-{name}", True), (f"untrusted-{name}", False)):
            lab.open(reader, copy)
            expect_last_state(reader.page, words)
            assert (
                reader.page.evaluate("jupyterapp.shell.currentWidget.model.cells.get(1).trusted")
                == trusted
            )
            expect(reader.page.locator(".pdlime")).to_have_count(0)
        reader.page.goto(converted.as_uri())
        expect_last_state(reader.page, words)
        outputs = reader.page.locator(".jp-OutputArea-output:not(:has(.pdlime-snapshot))")
        assert "".join(outputs.all_inner_texts()).strip() == ""
