"""Learns the rules that every real row keeps, so that synthetic rows can keep them too."""
