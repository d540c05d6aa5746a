import re

import numpy as np
import pytest
from playwright.sync_api import expect

import pdlime_widgets as pw
from tests.browser.cells import IMAGE, ODD, TEXT
from tests.browser.reading import expect_no_overflow, serious_violations

LIT = re.compile("pdlime-lit")


def test_texts_and_images_fit_a_narrow_cell_and_pass_axe_in_both_themes(notebook):
    tab = notebook('import numpy as np, pdlime_widgets as pw\nrenderer = "auto"', TEXT, IMAGE)
    page = tab.page
    page.set_viewport_size({"width": 880, "height": 1600})
    page.locator(".pdlime-mistake").press("Enter")
    for part in (".pdlime-text .pdlime-raises", ".pdlime-image .pdlime-raises"):
        page.locator(part).first.press("Enter")
    expect(page.get_by_role("button", name="Restore all")).to_have_count(2)
    try:
        for theme in ("Dark", "Light"):
            tab.theme(theme)
            expect_no_overflow(page)
            assert serious_violations(page) == []
    finally:
        tab.theme("Light")


def test_the_result_of_removing_a_word_shows_beside_the_click_in_a_long_text(notebook):
    cell = """import pdlime_widgets as pw
pw.TextLimeWidget(lambda texts: ["good" in t for t in texts], ["so on\\n" * 80 + "good"] * 50)"""
    tab = notebook(cell)
    word, result = (
        tab.page.locator(".pdlime-text .pdlime-raises"),
        tab.page.locator(".pdlime-removal"),
    )
    word.click()
    expect(result).to_contain_text("goes from 1.00 to 0")
    for part in (word, result):
        expect(part).to_be_in_viewport(ratio=1)


def test_an_exported_text_keeps_its_highlights(tab, tmp_path):
    widget = pw.TextLimeWidget(lambda texts: ["good" in t for t in texts], ["good one", ODD])
    tab.page.goto(widget.save_html(tmp_path / "text.html", instances=[0, 1]).as_uri())
    widget.close()
    tab.page.locator(".pdlime-instance").last.click()
    expect(tab.page.locator(".pdlime-text")).to_have_text(ODD)
    expect(tab.page.locator(".pdlime-text .pdlime-raises")).to_have_text(["good", "good"])
    expect(tab.page.locator("textarea, .pdlime-text [role=button]")).to_have_count(0)


def test_a_bar_scrolls_a_long_text_to_its_word(tab, tmp_path):
    widget = pw.TextLimeWidget(lambda texts: ["end" in t for t in texts], ["on\n" * 60 + "end"])
    tab.page.goto(widget.save_html(tmp_path / "text.html").as_uri())
    widget.close()
    word = tab.page.locator(".pdlime-text .pdlime-raises")
    expect(word).not_to_be_in_viewport()
    tab.page.locator(".pdlime-weights tr").first.hover()
    expect(word).to_be_in_viewport()


def test_an_exported_overlay_lies_on_its_part_of_the_picture(tab, tmp_path):
    image = np.full((1, 40, 80), 0.5)
    image[0, 20:, 60:] = 1
    widget = pw.ImageLimeWidget(
        lambda x: x.mean(axis=(1, 2)), image, segmenter="grid", n_segments=8
    )
    tab.page.goto(widget.save_html(tmp_path / "image.html").as_uri())
    widget.close()
    segment = tab.page.locator(".pdlime-image .pdlime-raises")
    segment.hover()
    expect(tab.page.locator(".pdlime-weights tr").first).to_have_class(LIT)
    whole, part = tab.page.locator(".pdlime-image image").bounding_box(), segment.bounding_box()
    assert whole["width"] == pytest.approx(2 * whole["height"], abs=1)
    for start, size, share in (("x", "width", 7 / 8), ("y", "height", 3 / 4)):
        centre = part[start] + part[size] / 2
        assert centre == pytest.approx(whole[start] + share * whole[size], abs=2)


def test_the_arrow_keys_cross_an_image_in_their_own_directions(notebook):
    page = notebook('import numpy as np, pdlime_widgets as pw\nrenderer = "auto"', IMAGE).page
    parts = page.locator(".pdlime-image [role=button]")
    parts.first.focus()
    for way, quarter in [("Down", 2), ("Down", 2), ("Right", 3), ("Up", 1), ("Left", 0)]:
        page.keyboard.press(f"Arrow{way}")
        expect(parts.nth(quarter)).to_be_focused()


def test_escape_closes_the_options(notebook):
    page = notebook('import pdlime_widgets as pw\nrenderer = "auto"', TEXT).page
    options = page.get_by_role("button", name="Options")
    options.click()
    page.get_by_label("Weights (K)").press("Escape")
    expect(options).to_have_attribute("aria-expanded", "false")
    expect(options).to_be_focused()
