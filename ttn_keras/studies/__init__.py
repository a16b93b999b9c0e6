"""Experiments that call the same cached stages as the pipeline."""
