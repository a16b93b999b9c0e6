import numpy as np
import pytest
from etils import epath

from tests.published import read_one, save_json, write_pascal
from ttn_keras.data.sources.damage import Damage
from ttn_keras.data.sources.published.pascal import PascalSource
from ttn_keras.errors import InputError


def opened(root):
    return PascalSource.detect(epath.Path(root))


@pytest.fixture
def root(tmp_path):
    return write_pascal(tmp_path)


def test_five_labels_of_one_image(root):
    source = opened(root)
    assert source.splits["test"] == ["2008_000008", "2008_000009"]
    assert (source.size("train"), source.size("val"), source.classes) == (7, 1, 21)
    labels = read_one(source, "2008_000000").labels
    np.testing.assert_array_equal(labels["segment_semantic"][0, 31:33, 0], [20, np.nan])
    assert labels["saliency"][0, 31:33, 0].tolist() == [1, 0]
    assert labels["human_parts"][:8, 0, 0].tolist() == [0, 1, 2, 3, 4, 5, 6, 0]
    assert not labels["human_parts"][20].any()  # a dog's paw
    assert np.argwhere(labels["edge_semantic"][16, :, 0]).tolist() == [[31]]
    up, at_the_camera = (0, -1, 0), (0, 0, -1)
    np.testing.assert_allclose(labels["normal"][0, 31:33], [up, at_the_camera], atol=0.01)


def test_voc12_classes_come_before_those_of_context(root):
    assert not read_one(opened(root), "2008_000001").labels["segment_semantic"].any()


def test_only_images_with_parts_have_that_label(root):
    assert "human_parts" not in read_one(opened(root), "2008_000009").labels
    assert opened(root).labelled("test", "human_parts") == 1
    save_json(root / "ImageSets/Parts/val.txt", {"2008_000008": [12], "2008_000009": []})
    assert opened(root).labelled("test", "human_parts") == 0


def test_normals_count_only_on_indoor_classes_where_those_are_listed(root):
    assert "every pixel" in opened(root).notes[-1]
    key = opened(root).cache_key
    save_json(root / "db_info/nyu_classes.json", {"floor": 11, "unknown": 0})
    save_json(root / "db_info/context_classes.json", {"floor": 158, "sky": 360})
    normals = read_one(source := opened(root)).labels["normal"]
    assert np.isfinite(normals[:, :32]).all() and np.isnan(normals[:, 32:]).all()
    assert source.cache_key != key


def test_lists_as_people_save_them(root):
    path = root / "ImageSets/Context/val.txt"
    path.write_bytes(b'\xef\xbb\xbf# val\r\n\r\n"2008_000009.JPG",\r\n 2008_000008 \r\n')
    assert opened(root).splits["test"] == ["2008_000008", "2008_000009"]
    for text, cause in (("2008_000001", "also in train"), ("nothing", "JPEGImages has no")):
        path.write_text(text)
        with pytest.raises(InputError, match=f"line 1: .*{cause}"):
            opened(root)
    path.write_text("\n")
    with pytest.raises(InputError, match="lists no images"):
        opened(root)


def test_a_cut_matlab_file_costs_only_its_label(root):
    path = root / "human_parts/2008_000008.mat"
    path.write_bytes(path.read_bytes()[:200])
    source, damage = opened(root), Damage()
    assert source.fields - read_one(source, "2008_000008", damage).labels.keys() == {"human_parts"}
    assert list(damage.causes) == [str(path)]


def test_an_unknown_matlab_type_is_damage_where_scipy_would_crash(tmp_path):
    path = write_pascal(tmp_path, compress=False) / "pascal-context/trainval/2008_000008.mat"
    content = path.read_bytes()
    at = content.index(b"LabelMap") + 8
    path.write_bytes(content[:at] + b"\x0e" + content[at + 1 :])
    read_one(opened(tmp_path), "2008_000008", damage := Damage())
    assert "a matrix is damaged" in damage.causes[str(path)]
