"""Where several models of one task differ."""
