"""What a view shows: a box for each object, and stand-ins for Taskonomy's two classifiers."""

from typing import Any

import numpy as np
from scipy import ndimage

from ttn_keras.data.rendered.buildings import View
from ttn_keras.data.rendered.sites import Label

_LEAST_PIXELS = 8
# A classifier names the object, however much wall there is round it.
_BACKGROUND_WEIGHT = 0.005
_IMAGENET = {
    Label.BACKGROUND: 799,  # sliding door
    Label.BOTTLE: 898,  # water bottle
    Label.CHAIR: 559,  # folding chair
    Label.COUCH: 831,  # studio couch
    Label.POTTED_PLANT: 738,  # pot
    Label.BED: 750,  # quilt
    Label.DINING_TABLE: 532,
    Label.TOILET: 861,  # toilet seat
    Label.TV: 851,
    Label.MICROWAVE: 651,
    Label.OVEN: 827,  # stove
    Label.TOASTER: 859,
    Label.SINK: 896,  # washbasin
    Label.REFRIGERATOR: 760,
    Label.BOOK: 453,  # bookcase
    Label.CLOCK: 892,  # wall clock
    Label.VASE: 883,
}
# Each room's class in Places365, and a class that resembles it.
_PLACES = {
    "bedroom": (52, 182),  # hotel room
    "living room": (215, 328),  # television room
    "kitchen": (203, 253),  # pantry
    "office": (176, 244),  # home office, office
    "dining room": (121, 215),  # living room
    "bathroom": (45, 303),  # shower
    "hall": (106, 3),  # corridor, alcove
    "workroom": (102, 244),  # conference room, office
}
_PLACE_SHARES = 0.85, 0.15


def object_boxes(view: View) -> dict[str, Any]:
    """Each box holds an object's visible pixels, in shares of the image's width and height."""
    height, width = view.things.shape
    areas = np.bincount(view.things.ravel())
    objects = []
    for thing, extent in enumerate(ndimage.find_objects(view.things), start=1):
        if areas[thing] >= _LEAST_PIXELS:
            rows, columns = extent
            corners = np.array([columns.start, rows.start, columns.stop, rows.stop])
            objects.append(
                {
                    "box": (corners / (width, height, width, height)).tolist(),
                    "class": int(view.classes[extent][view.things[extent] == thing][0]),
                    "area": int(areas[thing]),
                }
            )
    return {"format": 1, "objects": objects}


def object_probabilities(view: View) -> np.ndarray:
    """ImageNet's 1,000 classes, in proportion to the area that each object covers."""
    areas = np.bincount(view.classes.ravel(), minlength=max(Label) + 1).astype(float)
    areas[Label.BACKGROUND] *= _BACKGROUND_WEIGHT
    probabilities = np.zeros(1000, np.float32)
    probabilities[list(_IMAGENET.values())] = areas[list(_IMAGENET)] / areas.sum()
    return probabilities


def scene_probabilities(view: View) -> np.ndarray:
    """The 365 classes of Places, by the kind of room that the camera is in."""
    probabilities = np.zeros(365, np.float32)
    probabilities[list(_PLACES[view.room_type])] = _PLACE_SHARES
    return probabilities
