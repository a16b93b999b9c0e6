"""Streaming metrics in physical units, one meter for each kind of label."""
