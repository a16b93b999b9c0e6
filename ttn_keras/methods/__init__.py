"""One file for each way of building a target's model."""
