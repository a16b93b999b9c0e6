"""Timings beside baselines; see docs/speed.md."""
