from playwright.sync_api import expect

SLOW = """import time, numpy as np, pdlime_widgets as pw
delay = 0
def model(X):
    time.sleep(delay)
    return X[:, 0]
w = pw.LimeWidget(model, np.eye(9), batch_size=4)
w"""


def test_slow_work_shows_progress_and_the_kernels_interrupt_stops_it(notebook):
    tab = notebook(SLOW, "delay = 0.3")
    tab.page.locator(".pdlime-instance").nth(3).click()
    expect(tab.page.locator(".pdlime-progress")).to_be_visible()
    tab.command("kernelmenu:interrupt")
    expect(tab.page.locator(".pdlime-error")).to_have_text("Interrupted. Nothing has changed.")
    assert tab.value("w.instance") == 0
    tab.run("delay = 0")
    tab.page.locator(".pdlime-instance").nth(2).click()
    tab.until("w.instance == 2")
