import dataclasses
from random import Random

import numpy as np
import pytest

from ttn_keras.data.rendered import annotations, room_types
from ttn_keras.data.rendered.buildings import RenderSettings, render_building
from ttn_keras.data.rendered.materials import Palette
from ttn_keras.data.rendered.sites import Contents, Label, Site
from ttn_keras.data.rendered.textures import Atlas
from ttn_keras.data.sources.taskonomy.labels import INDOOR_PLACES


@pytest.fixture(scope="module")
def view():
    """Two chairs that touch, and a speck of a vase, in 10 x 20 pixels."""
    things = np.zeros((10, 20), np.int32)
    things[2:6, 5:10], things[2:8, 10:15], things[0, :2] = 4, 7, 9
    classes = np.select([things == 9, things > 0], [Label.VASE, Label.CHAIR], Label.BACKGROUND)
    rendered = next(render_building(0, 0, RenderSettings(10, 20, 1, 1)))
    return dataclasses.replace(rendered, things=things, classes=classes)


def test_neighbours_have_a_box_each_and_a_speck_has_none(view):
    assert annotations.object_boxes(view)["objects"] == [
        {"box": [0.25, 0.2, 0.5, 0.6], "class": 3, "area": 20},
        {"box": [0.5, 0.2, 0.75, 0.8], "class": 3, "area": 30},
    ]


def test_object_probabilities_follow_visible_area(view):
    probabilities = annotations.object_probabilities(view)
    assert probabilities.sum() == pytest.approx(1)
    assert probabilities.argmax() == 559  # folding chair
    assert probabilities[559] / probabilities[883] == pytest.approx(50 / 2)


def test_each_kind_of_room_is_a_different_one_of_taskonomys_scenes(view):
    rooms = [dataclasses.replace(view, room_type=name) for name in room_types.ROOM_TYPES]
    scenes = np.array([annotations.scene_probabilities(room)[INDOOR_PLACES] for room in rooms])
    np.testing.assert_allclose(scenes.sum(axis=1), 1)
    assert len(set(scenes.argmax(axis=1))) == len(rooms)


@pytest.mark.parametrize(
    ("piece", "label", "least", "most"),
    [("BED", Label.BED, 1, 1), ("SOFA", Label.COUCH, 1, 1), ("DINING_SET", Label.CHAIR, 3, 8)],
)
def test_the_parts_of_one_object_share_an_id(piece, label, least, most):
    rng = Random(0)
    palette = Palette(rng, Atlas(rng, ()))
    for _ in range(10):
        getattr(room_types, piece).build(site := Site(Contents(), rng, palette, mess=1), 2.4, 1.8)
        parts = site.contents.parts
        assert least <= len({part.thing for part in parts if part.label == label}) <= most
        assert all((part.thing == 0) == (part.label == Label.BACKGROUND) for part in parts)
