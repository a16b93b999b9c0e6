"""Cameras, depth, poses and room boxes, in NumPy. NaN marks a missing pixel."""
