"""The user's table: its columns, features, containers, weights, derived columns and rules."""
