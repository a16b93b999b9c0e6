"""Choosing, exporting and pushing models."""
