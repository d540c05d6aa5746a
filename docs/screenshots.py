"""Retakes most of the manual's pictures, in real JupyterLab."""

import re
import tempfile
from pathlib import Path

from PIL import Image

from tests.browser.hosts import Server, Tab, chromium

IMAGES = Path(__file__).parent / "images"
CELLS = (
    "import pdlime_widgets as pw\nfrom tests.models import churn\nmodel, X, y = churn('forest')",
    "row = int((model.predict(X) == 'yes').nonzero()[0][2])",
    "explorer = pw.explore(model, X, y, instance=row, feature='total_day_charge'); explorer",
    "curve = pw.PDWidget(model, X, y, feature='total_day_minutes', value=281.5); curve",
    "pw.LimeWidget(*churn('boosted'), instance=row, n_features=7)",
    re.findall(r"```python\n(.*?)```", (IMAGES.parent / "text.md").read_text("utf-8"), re.S)[0],
    "lesson = pw.lessons.when_to_doubt_lime(); lesson",
)


def save(page, name, index=0, height=None):
    page.wait_for_timeout(1500)
    path = IMAGES / f"{name}.png"
    page.locator(".pdlime").nth(index).screenshot(path=path)
    picture = Image.open(path).convert("RGB")
    picture = picture.crop((0, 0, picture.width, height or picture.height))
    picture.quantize(256, Image.Quantize.FASTOCTREE).save(path, optimize=True)


def take(tab, folder):
    page = tab.page
    tab.run("explorer._background.wait(); explorer.value = 50")
    report = folder / "report.html"
    tab.run(f"explorer.save_html({str(report)!r}, instances=range(row, row + 5))")
    top, table = page.locator(".pdlime").first, page.locator(".pdlime-section").nth(1)
    save(page, "readme", height=round(table.bounding_box()["y"] - top.bounding_box()["y"]) - 4)
    tab.run("explorer.selection = X.number_customer_service_calls > 3")
    tab.run("explorer.edits = {'total_day_minutes': 180, 'total_day_charge': 30.6}")
    save(page, "explorer")
    save(page, "lime", 2)
    tab.theme("Dark")
    save(page, "dependence", 1)
    tab.theme("Light")
    tab.run("curve.second_feature = 'number_customer_service_calls'")
    save(page, "surface", 1)
    page.locator(".pdlime-text .pdlime-part:is(.pdlime-raises, .pdlime-lowers)").first.click()
    save(page, "text", 3)
    tab.run("lesson.draws = 10\nfor n in (128, 512, 4096, 64): lesson.n_samples = n")
    save(page, "lesson_when_to_doubt_lime", 4)
    page.goto(report.as_uri())
    save(page, "report")


def main():
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        server = Server(folder)
        try:
            tab = server.open(Tab(browser, height=5600), server.write(*CELLS))
            tab.run_all()
            take(tab, Path(folder))
        finally:
            server.stop()


if __name__ == "__main__":
    main()
