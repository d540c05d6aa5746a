"""What the rows of the user's table have in common: derived columns, orders and pairings."""
