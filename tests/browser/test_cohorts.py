"""From a choice of cohorts to the feature that sets them apart."""

import pytest
from playwright.sync_api import expect

from tests.browser.reading import expect_no_overflow

PLANTED = """import pandas as pd, pdlime_widgets as pw
table = pd.DataFrame({"area": [40.0, 61, 79, 60] * 20, "age": [30.0, 10, 30, 30] * 20})
table["town"] = ["<b>east", "<b>east", "west", "west"] * 20
w = pw.explore(lambda rows: 3 * rows.area - rows.age, table, derived={}); w"""


def test_the_gaps_bars_are_to_scale_and_a_click_on_one_opens_its_feature(notebook):
    page = notebook(PLANTED).page
    page.get_by_role("button", name="Cohorts").click()
    page.get_by_label("Group by").select_option(label="town")
    expect(page.locator(".pdlime-cohorts tbody th")).to_have_text(["town = <b>east", "town = west"])
    steps = page.locator(".pdlime-gap > button")
    expect(steps).to_have_text(["area+57", "age−10"])
    area, age = (bar.bounding_box()["width"] for bar in steps.locator("rect").all())
    assert area / age == pytest.approx(5.7, rel=0.02)
    steps.last.press("Enter")
    expect(page.locator("[data-pane='body'] .pdlime-x-title")).to_have_text("age")
    expect(steps.last).to_have_attribute("aria-pressed", "true")
    expect_no_overflow(page)
