"""Partial dependence, ICE lines, accumulated local effects and interactions.

Start with `partial_dependence.py` and `ice.py`, or with `ale.py`.
"""
