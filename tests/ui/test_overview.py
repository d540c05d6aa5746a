import numpy as np

from pdlime_widgets.ui.explorer.overview import ranking


def test_a_rankings_bars_show_size_and_its_numbers_keep_their_sign():
    entries = [(1, "b", 7), (0, "a", 8), (2, "c", 9)]
    block = ranking("instance", entries, {"prediction": np.array([-4000.0, -1000, np.nan])}, 8)
    (chart,) = block["charts"]
    assert chart.x.share(chart.marks[0].x1).tolist() == [0.25, 1, 0]
    assert chart.y.ticks == [(0, "b"), (1, "a"), (2, "c")]
    assert [item["numbers"] for item in block["items"]] == [["-1,000"], ["-4,000"], ["–"]]
    assert [item["selected"] for item in block["items"]] == [False, True, False]
