"""How the lessons look in JupyterLab, and a saved one."""

import contextlib

import pytest
from playwright.sync_api import expect

from pdlime_widgets import lessons
from pdlime_widgets.lessons import worlds
from tests.browser.cells import LESSONS
from tests.browser.reading import click, expect_bqplot, expect_no_overflow, serious_violations


def test_no_scene_is_clipped_or_fails_axe(notebook):
    tab = notebook('import pdlime_widgets as pw\nrenderer = "auto"', *LESSONS.values())
    page = tab.page
    expect(page.locator(".pdlime-outcome")).to_have_count(5)
    tab.run("when_pd_lies.correlation, when_to_doubt_lime.draws = 0.95, 4")
    scenes = [("opposed", "noise", "The average alone"), ("sparse", "leak", "effect of rainfall")]
    scenes += [("correlated", "noise", "The effect of height")]
    try:
        for theme, width in (("Dark", 880), ("Light", 1280)):
            page.set_viewport_size({"width": width, "height": 3000})
            tab.theme(theme)
            for lies, doubt, title in scenes:
                tab.run(f"when_pd_lies.scene, when_to_doubt_lime.scene = {lies!r}, {doubt!r}")
                expect(page.locator(".pdlime").nth(1)).to_contain_text(title)
                expect_bqplot(page)
                sizes = page.locator(".bqplot.figure").evaluate_all(
                    "(all) => all.map((figure) => figure.clientHeight)"
                )
                assert min(sizes) > 50
                expect_no_overflow(page)
                if lies != "opposed":
                    assert serious_violations(page) == []
    finally:
        tab.theme("Light")


def test_a_saved_lesson_steps_through_its_states_offline(tab, tmp_path):
    saved = lessons.what_pd_computes()
    saved.value = 90
    tab.page.goto(saved.save_html(tmp_path / "lesson.html").as_uri())
    expect(tab.page.locator("tfoot td")).to_have_text(f"{saved.dependence:.1f}")
    saved.close()
    tab.page.get_by_role("button", name="Two points").click()
    expect(tab.page.locator(".pdlime-outcome")).to_contain_text("area set to 40 m²")
    expect(tab.page.locator(".pdlime-marks circle")).to_have_count(6 + 2 + 1)
    tab.page.get_by_role("slider").press("End")
    mean = worlds.rent(worlds.flats().assign(area=120)).mean()
    expect(tab.page.locator("tfoot td")).to_have_text(f"{mean:.1f}")


def test_the_instance_can_be_dragged_in_a_handout(tab, tmp_path):
    with contextlib.closing(lessons.how_lime_works()) as lesson:
        tab.page.goto(lesson.save_html(tmp_path / "lesson.html").as_uri())
        click(tab.page.locator(".pdlime-plot").first, 5.5 / 7.2, 1.3 / 4.8)
        tab.page.get_by_role("slider", name="Features kept").press("Home")
        lesson.x1, lesson.x2, lesson.n_features = 2, -1, 1
        expect(tab.page.locator(".pdlime-outcome")).to_have_text(
            lesson.link.view.state.page.outcome
        )


_MEASURES = """(root) => {
    const shown = [...root.querySelectorAll(".pdlime-screen *")].filter(
        (e) => e.checkVisibility({visibilityProperty: true}) && !e.closest("svg"));
    const worded = shown.filter((e) => [...e.childNodes].some((n) => n.nodeValue?.trim()));
    const boxes = shown.filter((e) => e.matches(".pdlime-pane, .pdlime-column"));
    const plots = shown.filter((e) => e.matches(".pdlime-plot"));
    return {
        height: root.offsetHeight,
        type: Math.min(...worded.map((e) => parseFloat(getComputedStyle(e).fontSize))),
        scrolled: Math.max(...boxes.map((e) => e.scrollHeight - e.clientHeight)),
        plot: Math.min(...plots.map((e) => e.offsetHeight)),
    };
}"""


def test_on_a_projector_each_lesson_is_whole_in_large_type_and_the_ring_is_round(notebook):
    tab = notebook('import pdlime_widgets as pw\nrenderer = "svg"', *LESSONS.values())
    page, shown = tab.page, tab.page.locator(".pdlime")
    page.set_viewport_size({"width": 1024, "height": 768})
    expect(shown).to_have_count(5)
    tab.run("when_pd_lies.correlation, how_lime_works.kernel_width = 0.95, 0.3")
    for lies, doubt, words in (("correlated", "noise", "parted"), ("sparse", "leak", "fields")):
        tab.run(f"when_pd_lies.scene, when_to_doubt_lime.scene = {lies!r}, {doubt!r}")
        expect(shown.nth(1)).to_contain_text(words)
        for lesson in shown.all():
            found = lesson.evaluate(_MEASURES)
            assert found["height"] <= 647
            assert found["scrolled"] <= 1
            assert found["type"] >= 15
            assert found["plot"] >= 150

    lime = shown.nth(2)
    ring = lime.locator(".pdlime-plot").first.locator("path[stroke-dasharray]")
    box = ring.evaluate("(path) => path.getBoundingClientRect().toJSON()")
    assert box["width"] == pytest.approx(box["height"], abs=0.5)
    for dial, title in (("Features kept", "from the lasso path"), ("Kernel width", "nearer means")):
        expect(lime.get_by_text(title)).to_be_hidden()
        lime.get_by_role("slider", name=dial).press("End" if "Kernel" in dial else "Home")
        expect(lime.get_by_text(title)).to_be_visible()
        for panel in lime.locator(".pdlime-column:visible").all():
            expect(panel.locator(".pdlime-plot [data-mark=line] path").first).to_be_attached()
            assert panel.locator(".pdlime-plot").bounding_box()["height"] >= 220
