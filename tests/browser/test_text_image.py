import re

import numpy as np
import pytest
from playwright.sync_api import expect

import pdlime_widgets as pw
from tests.browser.reading import button, expect_no_overflow, serious_violations

ODD = '😀 good <b>x</b> & "y" </script> $5 to $10 good'
LIT = re.compile("pdlime-lit")
TEXT = f"""
import pdlime_widgets as pw
def model(texts):
    return [0.5 + 0.4 * ("good" in t) - 0.3 * ("bad" in t or "最悪" in t) for t in texts]
texts = ["bad food", {ODD!r}]
w = pw.TextLimeWidget(model, texts, ["<i>no</i>"] * 2, class_names=["<i>no</i>", "yes"])
w"""
IMAGE = """
import numpy as np
import pdlime_widgets as pw
calls = []
def model(images):
    calls.append(len(images))
    sums = images[:, :16].sum(axis=(1, 2)) + 1.0
    return sums / sums.sum(axis=1, keepdims=True)
images = np.full((2, 32, 32, 3), 128, np.uint8)
images[0, :16, :16], images[1, :16, 16:] = (255, 0, 0), (0, 0, 255)
w = pw.ImageLimeWidget(model, images, segmenter="grid", n_segments=4, class_names=list("rgb"))
w"""


def test_words_are_highlighted_removed_and_typed(notebook):
    tab = notebook(TEXT)
    page = tab.page
    text, status = page.locator(".pdlime-text"), page.locator(".pdlime-removal")
    expect(text.locator(".pdlime-lowers")).to_have_text("bad")

    page.locator(".pdlime-mistake").click()
    expect(text).to_have_text(ODD)
    expect(text.locator(".pdlime-raises")).to_have_text(["good", "good"])
    text.get_by_text("good").last.hover()
    expect(page.locator(".pdlime-weights tr").first).to_have_class(LIT)

    text.get_by_text("good").last.click()
    expect(status).to_contain_text("from 0.900 to 0.500")
    expect(text.locator("[aria-pressed=true]")).to_have_text(["good", "good"])
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("Enter")
    expect(status).to_contain_text("Without “good” and “10”")
    page.get_by_role("button", name="Restore all").click()
    expect(status).to_have_text("Click a word to remove it.")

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
    assert tab.value("w.instance") == "スープは最悪でした"

    tab.run("w.instance = 0; w.target = '<i>no</i>'")
    expect(text.locator(".pdlime-raises")).to_have_text("bad")
    expect(page.locator(".pdlime-sentence")).to_contain_text("“<i>no</i>”")


def test_segments_are_linked_hidden_and_refitted_without_the_model(notebook):
    tab = notebook(IMAGE)
    page = tab.page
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
    expect(status).to_contain_text("from 0.599 to 0.333")
    segment.press(" ")
    expect(status).to_have_text("Click a segment to hide it.")

    calls = tab.value("len(calls)")
    page.get_by_label("Class", exact=True).select_option("r")
    expect(page.locator(".pdlime-image .pdlime-lowers")).to_have_attribute("data-part", "1")
    button(page, "Options").click()
    page.get_by_label("Weights (K)").fill("2")
    page.keyboard.press("Tab")
    expect(bars).to_have_count(2)
    assert tab.value("[len(calls), w.instance, w.target]") == [calls, 1, "r"]


def test_texts_and_images_fit_a_narrow_cell_and_pass_axe_in_both_themes(notebook):
    tab = notebook(TEXT, IMAGE)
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
