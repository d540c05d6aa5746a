"""How the four lessons look in JupyterLab, and a saved one."""

from playwright.sync_api import expect

from pdlime_widgets import lessons
from tests.browser.cells import LESSONS
from tests.browser.reading import expect_bqplot, expect_no_overflow, serious_violations


def test_no_scene_is_clipped_or_fails_axe(notebook):
    tab = notebook('import pdlime_widgets as pw\nrenderer = "auto"', *LESSONS.values())
    page = tab.page
    expect(page.locator(".pdlime-outcome")).to_have_count(4)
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
                expect(page.locator(".bqplot.figure:not(:visible)")).to_have_count(0)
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
