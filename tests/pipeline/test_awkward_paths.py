import os
import shutil

import numpy as np
import pytest
from PIL import ExifTags, Image

from pipeline.planning import make_plan
from pipeline.settings import load_config
from tests.folders import write_rgbd_folder
from ttn_keras.data.sources.detect import open_source
from ttn_keras.errors import InputError


@pytest.fixture
def data(tmp_path):
    return write_rgbd_folder(tmp_path / "data", frames=10)


def test_brackets_in_a_path_do_not_hide_the_split_file(rendered_data, tmp_path):
    copy = shutil.copytree(rendered_data, tmp_path / "rooms[1]")
    assert open_source(copy).splits == open_source(rendered_data).splits


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({"out": "{data}/../run[1]"}, "patterns"),
        ({"out": "{data}/rgb"}, "holds some of the data's images"),
        ({"data": "{data}/rgb", "methods": "supervised"}, "cannot label normal"),
    ],
)
def test_a_run_that_could_not_work_is_refused(data, flags, cause):
    flags = {name: value.format(data=data) for name, value in ({"data": "{data}"} | flags).items()}
    with pytest.raises(InputError, match=cause):
        make_plan(load_config(flags))


def test_a_name_that_is_not_utf8_is_named(data):
    shutil.copy(data / "rgb/0000.png", os.fsencode(data / "rgb") + b"/caf\xe9.png")
    with pytest.raises(InputError, match=r"caf.*not UTF-8"):
        open_source(data)


def test_labels_turn_with_their_photo_or_are_refused(data):
    def read():
        return next(open_source(data).read(["0000"], ["depth_zbuffer"]))

    def store_upside_down(path):
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = 3
        Image.open(path).rotate(180).save(path, exif=exif)

    upright = read()
    store_upside_down(data / "rgb/0000.png")
    with pytest.raises(InputError, match="which way is up"):
        read()
    store_upside_down(data / "depth/0000.png")
    np.testing.assert_array_equal(read().image, upright.image)
    np.testing.assert_array_equal(read().labels["depth_zbuffer"], upright.labels["depth_zbuffer"])
