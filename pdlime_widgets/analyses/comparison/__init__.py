"""Compares several models of one task on one table."""
