"""Named sizes. Each lists what it changes from the defaults in `schemas`."""
