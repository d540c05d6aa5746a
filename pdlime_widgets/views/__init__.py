"""Results as data ready to draw: the blocks that ``js/`` renders, with every label worked out."""
