"""Pages that need no kernel and no network."""
