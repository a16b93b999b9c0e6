"""Taskonomy's on-disk format, as it is downloaded; see docs/taskonomy.md."""

from ttn_keras.data.sources.taskonomy.source import FIELDS, TaskonomySource

__all__ = ["FIELDS", "TaskonomySource"]
