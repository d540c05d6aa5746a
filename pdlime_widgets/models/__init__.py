"""The user's model: how to call it, what it returns, and how to read it for the fast path."""
