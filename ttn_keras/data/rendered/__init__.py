"""Seeded, furnished rooms with exact labels, in memory or in Taskonomy's on-disk format."""
