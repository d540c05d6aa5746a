"""Records the README's animation: a slider that moves, and then rows that are selected."""

import io
import tempfile
from pathlib import Path

from PIL import Image

from tests.browser.hosts import Server, Tab, chromium
from tests.browser.reading import slider

PATH = Path(__file__).parent / "images" / "readme.gif"
CELLS = (
    "import pdlime_widgets as pw\nfrom tests.fitted import churn",
    "explorer = pw.explore(*churn('forest')); explorer",
)
SLIDER_STOPS = 14
ADD_POINTER = """() => {
    const dot = document.body.appendChild(document.createElement("div"));
    dot.style.cssText = `position: fixed; z-index: 99999; width: 22px; height: 22px; margin: -13px;
        border: 2px solid #222; border-radius: 50%; background: #ffd54f80; pointer-events: none`;
    const follow = (e) => Object.assign(dot.style, {left: `${e.x}px`, top: `${e.y}px`});
    document.addEventListener("pointermove", follow, true);
}"""


def record(page):
    """Yield each frame, with the milliseconds for which it is shown."""
    widget = page.locator(".pdlime").first
    widget.evaluate("(e) => e.scrollIntoView({block: 'center'})")
    page.evaluate(ADD_POINTER)  # A screenshot does not show the mouse.

    def frame(milliseconds):
        page.wait_for_timeout(800)
        return Image.open(io.BytesIO(widget.screenshot())).convert("RGB"), milliseconds

    track = slider(page).bounding_box()

    def move_along_slider(share):
        page.mouse.move(track["x"] + share * track["width"], track["y"] + track["height"] / 2)

    move_along_slider(0.48)
    yield frame(1200)
    page.mouse.down()
    for stop in range(1, SLIDER_STOPS + 1):
        move_along_slider(0.48 + 0.44 * stop / SLIDER_STOPS)
        yield frame(1200 if stop == SLIDER_STOPS else 130)
    page.mouse.up()
    for step in (1, 1, -1, -1):
        rows = widget.locator("[data-pane=foot] tbody tr")
        selected = rows.evaluate_all("(rows) => rows.findIndex((r) => r.ariaSelected === 'true')")
        rows.nth(selected + step).locator("td").nth(2).click()
        yield frame(1300)


def main():
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        server = Server(folder)
        try:
            tab = server.open(Tab(browser), server.write(*CELLS))
            tab.run_all()
            tab.command("application:toggle-left-area")  # As JupyterLab opens.
            tab.until("not explorer.link.view.has_work", seconds=120)
            frames, durations = zip(*record(tab.page), strict=True)
        finally:
            server.stop()
    # With one palette for all the frames, each stores only what has changed.
    palette = frames[-2].quantize(255, Image.Quantize.FASTOCTREE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    first.save(PATH, save_all=True, append_images=rest, duration=durations, loop=0)


if __name__ == "__main__":
    main()
