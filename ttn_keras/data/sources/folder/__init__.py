"""Plain folders: photos alone, or with depth, classes and cameras."""
