"""Baselines whose libraries stay out of the lock. Each is a uv script."""
