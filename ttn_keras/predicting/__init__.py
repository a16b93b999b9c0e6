"""From photos on disk to values and pictures on disk."""
