"""Loading and adapting models from Python, on photos and labels in memory."""
