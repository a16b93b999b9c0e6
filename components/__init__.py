"""Thin TFX components, and the Beam transforms that they run."""
