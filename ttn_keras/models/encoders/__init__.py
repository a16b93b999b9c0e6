"""One file for each way of turning an image into taps."""
