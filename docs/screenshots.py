"""Retakes the manual's pictures, in real JupyterLab in a laptop's window."""

import re
import tempfile
from pathlib import Path

from PIL import Image

from tests.browser.hosts import Server, Tab, chromium

IMAGES = Path(__file__).parent / "images"
LESSONS = (
    "what_pd_computes",
    "when_pd_lies",
    "how_lime_works",
    "when_to_doubt_lime",
    "from_lime_to_shapley",
)


def example_of(widget):
    """Return the manual's first example of the text or the image widget."""
    page = (IMAGES.parent / "text-and-images.md").read_text("utf-8")
    return next(code for code in re.findall(r"```python\n(.*?)```", page, re.S) if widget in code)


CELLS = (
    "import pdlime_widgets as pw\nfrom tests.fitted import churn\nmodel, X, y = churn('forest')",
    "row = int((model.predict(X) == 'yes').nonzero()[0][2])",
    "explorer = pw.explore(model, X, y, instance=row); explorer",
    "curve = pw.PDWidget(model, X, y, feature='total_day_minutes', value=281.5); curve",
    "pw.LimeWidget(*churn('boosted'), instance=row)",
    example_of("TextLimeWidget"),
    example_of("ImageLimeWidget"),
    *(f"{name} = pw.lessons.{name}(); {name}" for name in LESSONS),
    "checked = pw.explore(*churn('forest')); checked",
    "pw.compare({kind: churn(kind)[0] for kind in ('forest', 'boosted')}, *churn()[1:])",
)
TAUGHT = """what_pd_computes.value = 70
what_pd_computes.settings = {"traced": [30, 40, 50, 60], "with_ice": True}
when_pd_lies.correlation = 0.95
when_to_doubt_lime.draws = 10
for n in (128, 512, 4096, 64):
    when_to_doubt_lime.n_samples = n"""


def save(page, name, index=0, selector=".pdlime", box=None):
    widget, path = page.locator(selector).nth(index), IMAGES / f"{name}.png"
    widget.evaluate("(e) => e.scrollIntoView({block: 'center'})")
    page.mouse.move(0, 0)
    page.wait_for_timeout(1500)
    widget.screenshot(path=path)
    picture = Image.open(path).convert("RGB").crop(box)
    picture.quantize(256, Image.Quantize.FASTOCTREE).save(path, optimize=True)


def take(tab, folder):
    page, report = tab.page, folder / "report.html"
    tab.until("not explorer.link.view.has_work", seconds=120)
    tab.run("explorer.value = 294")
    tab.run(f"explorer.save_html({str(report)!r}, instances=range(row, row + 5))")
    save(page, "explorer")
    tab.run("explorer.cohorts = 'voice_mail_plan'")
    tab.run("explorer.settings = {'view': 'cohorts'}")
    page.locator(".pdlime-gap").wait_for()
    save(page, "cohorts")
    save(page, "lime", 2)
    tab.theme("Dark")
    save(page, "dependence", 1)
    tab.theme("Light")
    tab.run("curve.second_feature = 'number_customer_service_calls'")
    save(page, "surface", 1)
    page.locator(".pdlime-text .pdlime-part:is(.pdlime-raises, .pdlime-lowers)").first.click()
    save(page, "text", 3)
    save(page, "images", 4)
    tab.run(TAUGHT)
    for index, name in enumerate(LESSONS, 5):
        save(page, f"lesson_{name}", index)
    tab.run("checked.settings = {'view': 'check'}; checked.findings()")
    save(page, "findings", 5 + len(LESSONS))
    save(page, "compare", 6 + len(LESSONS))
    page.set_viewport_size({"width": 1280, "height": 900})
    page.goto(report.as_uri())
    save(page, "report", selector="body", box=(180, 0, 1100, 900))  # Its first page.


def main():
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        server = Server(folder)
        try:
            tab = server.open(Tab(browser), server.write(*CELLS))
            tab.run_all()
            tab.command("application:toggle-left-area")  # As JupyterLab opens.
            take(tab, Path(folder))
        finally:
            server.stop()


if __name__ == "__main__":
    main()
