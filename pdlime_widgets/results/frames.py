"""What the results' tables share."""

import pandas as pd


def with_quantity(frame: pd.DataFrame, quantity: str) -> pd.DataFrame:
    """Return the frame with a note on what its numbers describe, which names their class."""
    frame.attrs["note"] = f"The numbers describe the {quantity}."
    return frame
