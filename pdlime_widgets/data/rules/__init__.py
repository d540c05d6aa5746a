"""The orders and pairings that every real row keeps."""
