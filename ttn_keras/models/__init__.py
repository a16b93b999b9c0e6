"""The networks, written with keras.ops."""
