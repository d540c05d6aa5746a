import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lime.lime_image import LimeImageExplainer
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image
from scipy.special import expit
from skimage.data import chelsea

import pdlime_widgets as pw
from tests.definitions import codes, weights_of

CAT = chelsea()[20:276:4, 100:356:4]
QUARTERS = np.kron([[0, 1], [2, 3]], np.ones((4, 4), dtype=int))
SIXTEENTHS = np.kron(np.arange(16).reshape(4, 4), np.ones((2, 2), dtype=int))
NOISE = np.random.default_rng(0).integers(0, 256, (8, 8, 3), dtype=np.uint8)


def brightness(images):
    return images.reshape(len(images), -1).mean(axis=1)


def curved(images):
    p = expit((images[:, :4, :, 0].mean(axis=(1, 2)) - images[:, 2:, :3, 1].mean(axis=(1, 2))) / 15)
    return np.column_stack([1 - p, p])


def redness(images):
    return (images == (255, 0, 0)).all(axis=-1).mean(axis=(1, 2))


def batches_for(image, **options):
    """Explain an image, and return the explanation and all that the model was given."""
    batches = []
    lime = pw.ImageLime(lambda batch: batches.append(batch) or brightness(batch), **options)
    return lime.explain(image, n_features=None), batches


@pytest.mark.parametrize("segmenter", [None, "quickshift", "felzenszwalb", "grid"])
def test_a_planted_patch_is_found(segmenter):
    image = CAT.copy()
    image[9:18, 37:46] = (255, 0, 0)
    explanation = pw.ImageLime(redness, segmenter=segmenter, n_samples=200).explain(image)
    truth = {
        s: (image[explanation.segments == s] == (255, 0, 0)).all(axis=-1).sum() / 64**2
        for s in explanation.features
    }
    assert weights_of(explanation) == pytest.approx(truth, abs=1e-9)
    assert explanation.weights.sum() == pytest.approx(81 / 64**2)
    assert 20 <= len(np.unique(explanation.segments)) <= 120


@pytest.mark.parametrize(
    ("segments", "hide", "distance", "width"),
    [(SIXTEENTHS, "mean", "cosine", 0.25), (QUARTERS, 0, "cosine", 0.25), (SIXTEENTHS, 0, "l2", 2)],
)
def test_weights_agree_with_the_lime_package(segments, hide, distance, width):
    image = NOISE.astype(float)
    theirs = LimeImageExplainer(kernel_width=width, random_state=0).explain_instance(
        image,
        curved,
        top_labels=None,
        hide_color=None if hide == "mean" else hide,
        num_samples=6000,
        batch_size=500,
        segmentation_fn=lambda _: segments,
        distance_metric=distance,
    )
    options = {"hide": hide, "distance": distance, "kernel_width": width * 2**0.5, "ridge": 1}
    ours = pw.ImageLime(curved, segmenter=segments, n_samples=6000, **options).explain(
        image, n_features=None
    )
    assert weights_of(ours) == pytest.approx(
        dict(theirs.local_exp[1]), abs=0.04 * abs(ours.weights[0])
    )


@pytest.mark.parametrize("segmenter", ["slic", "quickshift", "felzenszwalb", "grid"])
@pytest.mark.parametrize(
    "image",
    [
        CAT[..., 0],
        CAT[..., :1],
        np.dstack([CAT, np.full((64, 64), 255, np.uint8)]),
        (CAT / 255).astype(np.float32),
        CAT / 64 - 2,
        CAT.astype(np.uint16) * 257,
        CAT[..., 0] > 120,
        np.asfortranarray(CAT[:40]),
        np.tile(CAT[:16, :16], 2),
        NOISE,
        NOISE[..., 0] / 16,
        np.zeros((8, 8)),
        NOISE[:1],
        Image.fromarray(CAT),
        Image.fromarray(CAT).convert("L"),
    ],
)
def test_the_model_gets_the_images_shape_and_dtype_in_several_segments(image, segmenter):
    before = np.array(image)
    explanation, batches = batches_for(image, segmenter=segmenter, n_samples=20, n_segments=20)
    assert {(batch.shape[1:], batch.dtype) for batch in batches} == {(before.shape, before.dtype)}
    np.testing.assert_array_equal(batches[0][0], before)
    np.testing.assert_array_equal(image, before)
    assert explanation.segments.shape == before.shape[:2]
    assert len(explanation.features) >= 2
    assert not np.array_equal(batches[-1][-1], before) or not before.any()


def test_a_palette_image_is_read_as_its_colours():
    palette = Image.fromarray(CAT).convert("P")
    first = batches_for(palette, segmenter="grid", n_samples=2)[1][0][0]
    np.testing.assert_array_equal(first, palette.convert("RGB"))


@given(st.lists(st.integers(-5, 10**6), min_size=4, max_size=4, unique=True))
def test_every_segment_can_be_hidden_whatever_its_id(ids):
    segments = np.array(ids)[QUARTERS]
    explanation, batches = batches_for(NOISE, segmenter=lambda _: segments, hide=0)
    shares = {s: NOISE[segments == s].sum() / NOISE.size for s in ids}
    assert weights_of(explanation) == pytest.approx(shares)
    np.testing.assert_array_equal(explanation.segments, segments)
    del batches[1]  # Some of the first again, to see whether the answers vary.
    assert sum(map(len, batches)) == 16
    assert not explanation.stderr.any()
    assert segments.flags.writeable


@pytest.mark.parametrize(
    ("image", "hide", "expected"),
    [
        (NOISE, "grey", 128),
        (NOISE / 255, "gray", 0.5),
        (np.linspace(0, 16, 64).reshape(8, 8), "grey", 8),
        (NOISE, (1, 2, 3), (1, 2, 3)),
        (NOISE, "mean", NOISE[:4, :4].mean(axis=(0, 1)).round()),
        (np.dstack([NOISE, 255 * np.eye(8, dtype=np.uint8)]), "grey", (128, 128, 128, 255)),
        (np.dstack([NOISE, NOISE[..., 0]]), (1, 2, 3, 0), (1, 2, 3, 0)),
    ],
)
def test_a_hidden_segment_takes_the_colour_asked_for(image, hide, expected):
    all_hidden = batches_for(image, segmenter=QUARTERS, hide=hide)[1][-1][-1]
    assert (all_hidden[:4, :4] == expected).all()


def test_batches_are_separate_arrays_within_the_memory_budget():
    image = np.tile(CAT, (10, 12, 1))
    explanation, batches = batches_for(image, n_samples=12, n_segments=12)
    assert [len(batch) for batch in batches] == [2] * 7
    assert not any(np.shares_memory(batches[0], other) for other in [image, *batches[1:]])
    assert explanation.segments.shape == (640, 768)


def test_a_model_or_segmenter_that_changes_its_input_changes_nothing():
    def model(images):
        answer = brightness(images)
        images[:] = 0
        return answer

    def segmenter(image):
        image[:] = 0
        return QUARTERS

    found = pw.ImageLime(model, segmenter=segmenter, batch_size=3).explain(NOISE)
    assert found.as_list() == pw.ImageLime(brightness, segmenter=QUARTERS).explain(NOISE).as_list()


@pytest.mark.parametrize("segments", [QUARTERS, np.arange(64).reshape(8, 8)])
def test_a_tiny_width_keeps_the_weights_and_says_so(segments):
    wide, narrow = (
        pw.ImageLime(brightness, segmenter=segments, kernel_width=w).explain(NOISE, n_features=2)
        for w in (None, 1e-9)
    )
    assert "few_samples" in codes(narrow)
    assert "few_samples" not in codes(wide)
    assert 0.3 < abs(narrow.weights[0] / wide.weights[0]) < 3


def test_standard_errors_match_the_spread_over_seeds():
    options = {"segmenter": SIXTEENTHS, "hide": 0, "n_samples": 300}
    runs = [
        pw.ImageLime(curved, random_state=seed, **options).explain(NOISE, n_features=None)
        for seed in range(60)
    ]
    weights, errors = (
        np.array([[weights_of(run, values)[s] for s in range(16)] for run in runs])
        for values in ("weights", "stderr")
    )
    assert 0.85 < errors.mean() / weights.std(axis=0).mean() < 1.2


def test_engines_and_results_pickle_and_repeat_themselves():
    lime = pw.ImageLime(curved, n_samples=100)
    first = lime.explain(CAT)
    for again in (
        pickle.loads(pickle.dumps(lime)).explain_many(np.stack([CAT[::-1], CAT]))[1],
        pickle.loads(pickle.dumps(first)),
    ):
        assert again.as_list() == first.as_list()
        np.testing.assert_array_equal(again.segments, first.segments)
        assert not again.segments.flags.writeable


def test_pick_tells_images_apart_by_their_evidence_and_not_by_segment_ids():
    def square(colour):
        image = np.full((8, 8, 3), 128, np.uint8)
        image[:4, :4] = colour
        return image

    images = [square((255, 0, 0)), square((250, 0, 0)), square((0, 0, 255))]
    pick = pw.ImageLime(brightness, segmenter=QUARTERS).pick(2, images)
    assert sorted(e.labels[0] for e in pick.explanations) == [
        "segment 0 (blue, top left)",
        "segment 0 (red, top left)",
    ]
    assert pick.coverage == 1
    assert len(pick.plot().child_axes) == 2


def test_the_plot_tints_the_segments_for_and_against():
    image = np.array([255, 0, 128, 128], np.uint8)[QUARTERS]
    explanation = pw.ImageLime(brightness, segmenter=QUARTERS).explain(image)
    ax = explanation.plot()
    canvas = FigureCanvasAgg(ax.figure)
    canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba())[::-1].astype(int)
    beside_numbers = ax.transData.transform([(0.5, 0.5), (4.5, 0.5), (0.5, 4.5)]).astype(int)
    raises, lowers, neither = (pixels[y, x] for x, y in beside_numbers)
    assert raises[0] > raises[2] + 30
    assert lowers[0] < lowers[2] - 30
    assert neither[0] == neither[2]
    assert explanation._repr_html_().count("<img") == 2


def test_a_grid_needs_no_scikit_image_and_slic_says_how_to_install_it():
    script = """
import sys, numpy as np
sys.modules["skimage"] = sys.modules["janome"] = None
import pdlime_widgets as pw
pw.ImageLime(lambda x: x.sum(axis=(1, 2)), segmenter="grid").explain(np.eye(8))
pw.ImageLime(len)
"""
    stderr = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "pip install scikit-image" in stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("options", "image", "cause"),
    [
        ({}, "cat.png", "not an image"),
        ({}, np.zeros(64), "shape"),
        ({}, np.zeros((2, 8, 8, 3)), "explain_many"),
        ({}, np.full((8, 8), np.nan), "NaN"),
        ({"segmenter": "slick"}, NOISE, "Did you mean 'slic'"),
        ({"segmenter": QUARTERS}, CAT, "one id for each pixel"),
        ({"segmenter": lambda _: QUARTERS / 3}, NOISE, "whole numbers"),
        ({"hide": "black"}, NOISE, "hide"),
        ({"hide": None}, NOISE, "hide must be"),
        ({"hide": (1, 2)}, NOISE, "3 channels"),
        ({"hide": 300}, NOISE, "0 to 255"),
        ({"distance": "l1"}, NOISE, "distance"),
        ({"n_segments": 1}, NOISE, "n_segments"),
    ],
)
def test_bad_input_names_its_cause(options, image, cause):
    with pytest.raises(pw.InputError, match=cause):
        pw.ImageLime(brightness, **options).explain(image)


def test_one_image_is_not_taken_for_many():
    with pytest.raises(pw.InputError, match="single image"):
        pw.ImageLime(brightness).explain_many(CAT)


def test_segments_of_one_colour_in_one_place_are_described_in_their_order():
    segments = np.zeros((30, 30), int)
    segments[10:20, 10:20] = np.repeat([3, 1, 2], [3, 3, 4])[:, None]
    segments[:3] = 4
    image = np.full((30, 30, 3), (240, 130, 20), np.uint8)
    image[segments == 0] = 0
    lime = pw.ImageLime(lambda batch: batch.mean(axis=(1, 2, 3)), segmenter=lambda _: segments)
    explanation = lime.explain(image)
    described = dict(zip(explanation.features, explanation.values, strict=True))
    assert [described[segment] for segment in (3, 1, 2, 4)] == [
        "orange, centre, highest",
        "orange, centre, 2nd from top",
        "orange, centre, lowest",
        "orange, top",
    ]
