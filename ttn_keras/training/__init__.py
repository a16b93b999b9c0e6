"""Training loops, all run under one distribution strategy."""
