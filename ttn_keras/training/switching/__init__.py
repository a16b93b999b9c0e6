"""Training a Task Switching Network or one of its baselines."""
