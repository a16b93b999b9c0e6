import numpy as np
import pytest
from etils import epath
from PIL import ExifTags, Image

from ttn_keras.data.sources import files
from ttn_keras.errors import FileError


@pytest.mark.parametrize("after_the_pixels", [False, True])
def test_a_pngs_turn_is_found_wherever_its_tag_lies(tmp_path, after_the_pixels):
    photo, label = (epath.Path(tmp_path / name) for name in ("photo.png", "label.png"))
    pixels, exif = np.arange(192, dtype=np.uint8).reshape(8, 8, 3), Image.Exif()
    exif[ExifTags.Base.Orientation] = 3
    Image.fromarray(pixels).save(photo, exif=exif)
    Image.fromarray(pixels[..., 0]).save(label)
    if after_the_pixels:
        content = photo.read_bytes()
        tag, data, end = (content.index(chunk) - 4 for chunk in (b"eXIf", b"IDAT", b"IEND"))
        photo.write_bytes(content[:tag] + content[data:end] + content[tag:data] + content[end:])
    np.testing.assert_array_equal(files.read_photo(photo), pixels[::-1, ::-1])
    with pytest.raises(FileError, match="orientation is 1 and its photo's is 3"):
        files.require_same_turn(photo, label)


@pytest.mark.parametrize("seed", range(20))
def test_a_depth_is_refused_exactly_when_its_median_is_out_of_range(seed):
    depth = np.random.default_rng(seed).choice([0.01, 0.06, 190, 300, np.nan], 1 + seed % 5)
    if np.isnan(depth).all() or 0.05 <= np.nanmedian(depth) <= 200:
        assert files.plausible("depth.png", depth) is depth
    else:
        with pytest.raises(FileError, match="check the unit"):
            files.plausible("depth.png", depth)
