"""The four lessons, driven with the mouse and the keyboard in one JupyterLab notebook."""

import re

import pytest
from playwright.sync_api import expect

from pdlime_widgets import lessons
from pdlime_widgets.lessons import worlds
from tests.browser.hosts import Tab
from tests.browser.reading import expect_no_overflow, move_to, serious_violations

NAMES = ["what_pd_computes", "when_pd_lies", "how_lime_works", "when_to_doubt_lime"]


@pytest.fixture(scope="module")
def classroom(browser, lab):
    tab = Tab(browser, height=3000)
    cells = [f"{name} = lessons.{name}()\n{name}" for name in NAMES]
    lab.open(tab, lab.write("from pdlime_widgets import lessons", *cells)).run_all()
    expect(tab.page.locator(".pdlime-outcome")).to_have_count(4)
    yield tab
    tab.close()


@pytest.fixture
def lesson(classroom):
    """Finds a lesson on the page, which must end with no error and no outside request."""
    yield lambda name: classroom.page.locator(".pdlime").nth(NAMES.index(name))
    assert classroom.page.locator(".pdlime-error").all_inner_texts() == []
    assert classroom.errors == classroom.outside == []


def press(lesson, slider, key):
    lesson.get_by_role("slider", name=slider).press(key)


def says(lesson, text):
    expect(lesson.locator(".pdlime-outcome")).to_contain_text(text)


def dots(lesson, figure):
    return lesson.locator(".bqplot").nth(figure).locator(".object_grp .dot")


def test_the_slider_overwrites_a_column_and_traces_the_curve(lesson):
    shown = lesson("what_pd_computes")
    for traced in (2, 3):
        press(shown, "Every flat’s area", "ArrowRight")
        says(shown, f"Traced: {traced} of 10")
    rents = worlds.rent(worlds.flats().assign(area=50))
    expect(shown.locator(".pdlime-overwritten b")).to_have_text(["50"] * 6)
    expect(shown.locator("tbody td:last-child")).to_have_text([f"{rent:.0f}" for rent in rents])
    expect(shown.locator("tfoot td")).to_have_text(f"{rents.mean():.1f}")
    expect(dots(shown, 0)).to_have_count(6 + 3 + 1)  # The flats, the means and the cursor.

    shown.get_by_label("Column").select_option("age")
    says(shown, "Traced: 1 of 7")
    shown.get_by_role("button", name="Trace the rest").click()
    says(shown, "The curve is complete")
    shown.get_by_role("button", name="Start again").click()
    says(shown, "Traced: 1 of 7")


def test_each_way_in_which_pd_lies_appears_and_goes(lesson):
    shown = lesson("when_pd_lies")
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
    expect(shown.locator(".pdlime-notice")).to_contain_text("Few real rows")
    press(shown, "Fields with over", "End")
    says(shown, "With 150 fields")
    expect(shown.locator(".pdlime-notice")).to_have_count(0)

    shown.get_by_role("button", name="Impossible rows").click()
    expect(dots(shown, 0)).to_have_count(400 + 400 + 1)


def test_the_line_follows_an_instance_moved_by_mouse_or_by_keyboard(lesson, classroom):
    shown, mouse = lesson("how_lime_works"), classroom.page.mouse
    says(shown, re.compile(r"falls by [\d.]+ for each unit of x1"))
    plot = shown.locator(".pdlime-plot").first
    move_to(plot, 3.9 / 7.2, 3 / 4.8)
    mouse.down()
    move_to(plot, 5.6 / 7.2, 0.5, steps=4)
    says(shown, re.compile(r"rises by [\d.]+ for each unit of x1"))
    mouse.up()
    classroom.until("abs(how_lime_works.x1 - 2) < 0.05 and abs(how_lime_works.x2) < 0.05")

    press(shown, "Instance’s x2", "ArrowRight")
    classroom.until("how_lime_works.x2 == 0.1")
    says(shown, f"predicts {classroom.value('how_lime_works.result.prediction'):.2f} here")
    press(shown, "Samples", "ArrowLeft")
    expect(dots(shown, 0)).to_have_count(200 + 1)
    press(shown, "Kernel width", "ArrowRight")
    expect(shown).to_contain_text("With σ = 0.8, the 200 samples")
    press(shown, "Features kept", "ArrowLeft")
    expect(shown).to_contain_text("With K = 1, LIME keeps x1,")


def test_draws_scatter_then_settle_and_the_leak_is_caught(lesson):
    shown = lesson("when_to_doubt_lime")

    def scatter(samples):
        says(shown, f"Over 4 draws of {samples} samples")
        return float(re.search(r"by up to ([\d.]+),", shown.inner_text())[1])

    for _ in range(3):
        shown.get_by_role("button", name="Draw again").click()
    few = scatter("32")
    expect(dots(shown, 0)).to_have_count(4 * 5)
    press(shown, "Samples in each draw", "End")
    assert scatter("4,096") < few / 4

    shown.get_by_role("button", name="A leak").click()
    top = shown.locator(".pdlime-weights tr").first
    expect(top).to_contain_text("refund_issued")
    shown.get_by_label("Train without").select_option("refund_issued")
    says(shown, "Without the leak")
    expect(top).not_to_contain_text("refund_issued")


@pytest.mark.parametrize(("theme", "width"), [("Dark", 880), ("Light", 1280)])
def test_no_scene_is_clipped_or_fails_axe(theme, width, lesson, classroom):
    page = classroom.page
    page.set_viewport_size({"width": width, "height": 3000})
    classroom.theme(theme)
    scenes = [("opposed", "noise", "The average alone"), ("sparse", "leak", "effect of rainfall")]
    for lies, doubt, title in [*scenes, ("correlated", "noise", "The effect of height")]:
        classroom.run(f"when_pd_lies.scene, when_to_doubt_lime.scene = {lies!r}, {doubt!r}")
        expect(lesson("when_pd_lies")).to_contain_text(title)
        expect(page.locator(".bqplot.figure:not(:visible)")).to_have_count(0)
        expect_no_overflow(page)
        if lies != "opposed":
            assert serious_violations(page) == []


def test_a_saved_lesson_steps_through_its_states_offline(tab, tmp_path):
    saved = lessons.what_pd_computes()
    saved.value = 90
    tab.page.goto(saved.save_html(tmp_path / "lesson.html").as_uri())
    expect(tab.page.locator("tfoot td")).to_have_text(f"{saved.dependence:.1f}")
    saved.close()
    tab.page.get_by_role("button", name="Two points").click()
    says(tab.page, "area set to 40 m²")
    expect(tab.page.locator(".pdlime-marks circle")).to_have_count(6 + 2 + 1)
