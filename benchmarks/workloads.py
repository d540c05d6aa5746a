"""The calls that the suite `released` times, in whichever version of the package is on the path.

It is run as a script, with a pickle of models. For each number that it reads, it prints the
seconds that this one of the calls takes. It uses only names that the first release documents.
"""

import pickle
import sys
import time
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import numpy as np

import pdlime_widgets as pw

MINUTES = [f"total_{time}_minutes" for time in ("day", "eve", "night", "intl")]
MOVING = "move_with"


def dependence_calls(model, X, y):
    engine = partial(pw.PartialDependence, model, X, progress=False)

    def moving():
        found = engine()
        return [found.curve(name, move_with="auto", ice=True) for name in MINUTES]

    return {
        "All curves": lambda: engine().curves(ice=True),
        "A curve, with y": lambda: engine(y=y).curve(MINUTES[0]),
        "A surface": lambda: engine(max_rows=200).surface(*MINUTES[:2]),
        "ALE": lambda: engine().ale(MINUTES[0]),
        "Interactions": lambda: engine(max_rows=50).interactions(),
        MOVING: moving,
    }


def lime_calls(model, X, y):
    engine = partial(pw.TabularLime, model, X, progress=False)
    return {
        "LIME, with y": lambda: engine(y=y).explain(0),
        "LIME, bins": lambda: engine(sampling="bins").explain(0),
        "LIME, Gaussian": lambda: engine(sampling="gaussian").explain(0),
        "LIME, 10 more": partial(engine().explain_many, range(10)),
    }


def media_calls():
    text = " ".join(f"word{i:03}" for i in range(300))
    image = np.random.default_rng(0).integers(256, size=(14, 14, 3), dtype=np.uint8)
    image = image.repeat(16, axis=0).repeat(16, axis=1)

    def words(texts):
        return np.tanh([sum(f"word{i:03}" in text for i in (7, 70, 270)) for text in texts])

    def pixels(images):
        return images[:, 60:100, 60:100, 0].mean(axis=(1, 2))

    return {
        "A text": lambda: pw.TextLime(words, progress=False).explain(text),
        "An image": lambda: pw.ImageLime(pixels, progress=False).explain(image),
    }


def calls(models):
    """Return each call under its work and its model's kind."""
    found = {(work, "function"): call for work, call in media_calls().items()}
    for kind, given in models.items():
        own = dependence_calls(*given) | lime_calls(*given)
        found |= {(work, kind): call for work, call in own.items()}
    return found


def serve(path):
    listed = list(calls(pickle.loads(Path(path).read_bytes())).values())
    print(pw.__file__, flush=True)
    for line in sys.stdin:
        start = time.perf_counter()
        with redirect_stdout(sys.stderr):
            listed[int(line)]()
        print(time.perf_counter() - start, flush=True)


if __name__ == "__main__":
    serve(sys.argv[1])
