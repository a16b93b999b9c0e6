"""The scene as a plain surface, lit from the camera."""

from ttn_keras.tasks.dense import BoundedTask


class Reshading(BoundedTask):
    name = "reshading"
    description = "The scene without texture, lit from the camera"
    unit = "brightness from 0 to 1"
    channels = 1
