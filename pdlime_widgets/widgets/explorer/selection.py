"""What sets the selected rows apart."""

from pdlime_widgets.core.formatting import count_of
from pdlime_widgets.views import blocks
from pdlime_widgets.views.blocks import Block
from pdlime_widgets.widgets.explorer.state import ExplorerState


def selection_blocks(state: ExplorerState) -> list[Block]:
    if not state.selection:
        hint = (
            "Choose “Drag selects many” and drag over the dots or the lines above, or filter the "
            "table and press “Select these”, to compare a group of rows with the rest."
        )
        return [blocks.controls(title="Selection"), blocks.sentence(hint, muted=True)]
    clear = blocks.control("button", "clear", "Clear selection")
    verdict = "What sets them apart:" if state.apart else "No feature clearly sets them apart."
    names = state.table.names
    return [
        blocks.controls(clear, title="Selection"),
        blocks.sentence(f"{count_of(len(state.selection), 'row')} selected. {verdict}"),
        *(
            blocks.controls(
                blocks.control("button", "open", names[c.feature.position], c.feature.position),
                note=f"{c.words} in the rest",
            )
            for c in state.apart
        ),
    ]
