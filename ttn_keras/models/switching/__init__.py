"""The Task Switching Network as its paper has it, and its baselines."""
