"""The formats of records, settings and results."""
