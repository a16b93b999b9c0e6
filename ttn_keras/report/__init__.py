"""What a finished run shows its user."""
