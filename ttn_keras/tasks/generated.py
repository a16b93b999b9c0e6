"""The form that every generated task shares, so that they all take one trace."""

from ttn_keras.tasks.dense import BoundedTask


class Generated(BoundedTask):
    name = "generated"
    description = "A mix, filter and remapping of known labels"
    unit = "raw values, with unused channels missing"
    channels = 3
    limits, centre, spread = (-4.0, 4.0), 0.0, 1.0


GENERATED = Generated()
