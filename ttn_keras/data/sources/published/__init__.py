"""Cityscapes, COCO and PASCAL-Context, in their own layouts."""
