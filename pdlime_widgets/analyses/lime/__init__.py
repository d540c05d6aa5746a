"""LIME: samplers for tables, text and images that feed one surrogate, and SP-LIME."""
