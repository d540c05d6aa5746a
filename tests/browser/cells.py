"""Cells that make widgets. No two define the same name, which marimo would refuse."""

ODD = '😀 good <b>x</b> & "y" </script> $5 to $10 good'
TEXT = f"""def mood(texts):
    return [0.5 + 0.4 * ("good" in t) - 0.3 * ("bad" in t or "最悪" in t) for t in texts]
words = pw.TextLimeWidget(
    mood, ["bad food", {ODD!r}], ["<i>no</i>"] * 2,
    class_names=["<i>no</i>", "yes"], renderer=renderer,
)
words"""
IMAGE = """calls = []
def hue(images):
    calls.append(len(images))
    sums = images[:, :16].sum(axis=(1, 2)) + 1.0
    return sums / sums.sum(axis=1, keepdims=True)
images = np.full((2, 32, 32, 3), 128, np.uint8)
images[0, :16, :16], images[1, :16, 16:] = (255, 0, 0), (0, 0, 255)
picture = pw.ImageLimeWidget(
    hue, images, segmenter="grid", n_segments=4, class_names=list("rgb"), renderer=renderer
)
picture"""
LESSONS = {
    name: f"{name} = pw.lessons.{name}(renderer=renderer)\n{name}"
    for name in (
        "what_pd_computes",
        "when_pd_lies",
        "how_lime_works",
        "when_to_doubt_lime",
        "from_lime_to_shapley",
    )
}
PRODUCT = """import numpy as np, pdlime_widgets as pw
X = np.random.default_rng(0).random((30, 2))
w = pw.explore(lambda X: X[:, 0] * X[:, 1], X, feature=0, instance=0)
w"""
