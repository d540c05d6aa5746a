import numpy as np

from pdlime_widgets.views.overview import ranking_block


def test_a_rankings_bars_show_size_and_its_numbers_keep_their_sign():
    rows = [(0, "a", 0), (1, "b", 1)]
    block = ranking_block("instance", "Row", rows, {"prediction": np.array([-4000.0, -1000])}, 0)
    assert [row["cells"] for row in block["rows"]] == [[(1, "-4,000")], [(0.25, "-1,000")]]
