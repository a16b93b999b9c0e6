import json
import shutil

import cloudpickle
import numpy as np
import pytest
from etils import epath
from pycocotools import mask as coco_mask

from tests.published import (
    HEIGHT,
    WIDTH,
    coco_content,
    edit_json,
    read_one,
    save,
    save_json,
    save_photo,
    write_coco,
    write_coco_export,
)
from ttn_keras.data.sources.damage import Damage
from ttn_keras.data.sources.published import coco_shapes
from ttn_keras.data.sources.published.coco import CocoSource
from ttn_keras.errors import InputError

BOXES = [[0.25, 0.25, 0.5, 0.75, 1, 0, 200.5], [0.75, 0, 1, 1, 0, 1, 512]]


def opened(root):
    return CocoSource.detect(epath.Path(root))


def sizes(source):
    return [source.size(split) for split in ("train", "val", "test")]


def boxes(source, id_=None):
    return read_one(source, id_).labels["object_detection"].tolist()


@pytest.mark.parametrize("photos", ["", "images"])
def test_the_official_layout(tmp_path, photos):
    source = opened(write_coco(tmp_path, photos))
    assert sizes(source) == [7, 1, 3] and all("val2017/" in id_ for id_ in source.splits["test"])
    assert (source.object_classes, source.has_cameras) == (3, False)
    assert boxes(source) == BOXES
    assert read_one(source, source.splits["test"][0]).labels["object_detection"].shape == (0, 7)


def test_objects_are_painted_over_a_background(tmp_path):
    source = opened(write_coco(tmp_path))
    expected = np.zeros((HEIGHT, WIDTH, 1))
    expected[8:24, 16:32], expected[:, 48:] = 2, 1
    np.testing.assert_array_equal(read_one(source).labels["segment_semantic"], expected)
    assert source.classes == 4


def test_stuff_lies_under_the_things_and_the_rest_is_unlabelled(tmp_path):
    write_coco(tmp_path)
    top = np.asfortranarray(np.indices((HEIGHT, WIDTH))[0] < 12).astype(np.uint8)

    def shape(category, mask):
        runs = coco_mask.encode(mask)
        return {"category_id": category, "segmentation": runs | {"counts": runs["counts"].decode()}}

    for path in list(tmp_path.glob("annotations/instances_*")):
        content = json.loads(path.read_text())
        content["categories"] = [{"id": 157, "name": "sky-other"}, {"id": 183, "name": "other"}]
        content["annotations"] = [
            shape(*pair) | {"image_id": image["id"]}
            for image in content["images"]
            for pair in ((157, top), (183, 1 - top))
        ]
        save_json(path.with_name(path.name.replace("instances", "stuff")), content)
    source, expected = opened(tmp_path), np.full((HEIGHT, WIDTH, 1), np.nan)
    expected[:12], expected[8:24, 16:32], expected[:, 48:] = 3, 1, 0
    np.testing.assert_array_equal(read_one(source).labels["segment_semantic"], expected)
    assert (source.classes, source.object_classes) == (4, 3)


@pytest.mark.parametrize("place", ["annotations", "stuffthingmaps_trainval2017"])
@pytest.mark.parametrize("with_boxes", [True, False])
def test_stuffthingmaps(tmp_path, place, with_boxes):
    write_coco(tmp_path, "images")
    if not with_boxes:
        shutil.rmtree(tmp_path / "annotations")
    stored = np.tile(np.uint8([0, 181, 255, 7]), (HEIGHT, WIDTH // 4))
    for photo in list(tmp_path.glob("images/*/*.jpg")):
        save(tmp_path / place / photo.parent.name / f"{photo.stem}.png", stored)
    source = opened(tmp_path)
    assert (sizes(source), source.classes) == ([7, 1, 3], 182)
    assert ("object_detection" in source.fields) == with_boxes
    label = read_one(source).labels["segment_semantic"]
    np.testing.assert_array_equal(label[0, :4, 0], [0, 181, np.nan, 7])


def test_val_photos_alone_are_split_three_ways(tmp_path):
    shutil.rmtree(write_coco(tmp_path) / "train2017")
    (tmp_path / "annotations/instances_train2017.json").write_text("never read")
    source = opened(tmp_path)
    assert sizes(source) == [1, 1, 1] and not source.names_its_test_split


@pytest.mark.parametrize(
    ("photos", "file"),
    [
        ("", "result.json"),
        ("data", "labels.JSON"),
        ("images/default", "annotations/instances_default.json"),
    ],
)
def test_exports_of_one_file(tmp_path, photos, file):
    source = opened(write_coco_export(tmp_path, photos, file))
    assert sizes(source) == [6, 1, 1] and boxes(source) == BOXES


def test_an_export_with_a_folder_for_each_split(tmp_path):
    for split, count in (("train", 4), ("valid", 2), ("test", 3)):
        write_coco_export(tmp_path / split, file="_annotations.coco.json", count=count)
    source = opened(tmp_path)
    assert sizes(source) == [4, 2, 3] and source.splits["val"][0] == "valid/photo 0"


def test_a_file_as_other_tools_write_it(tmp_path):
    write_coco_export(tmp_path, "images", prefix="é犬 ")
    content = json.loads((tmp_path / "result.json").read_text())
    for image in content["images"]:
        image.update(id=f"é{image['id']}", file_name="C:\\up\\" + image["file_name"].upper())
    for annotation in content["annotations"]:
        annotation.update(image_id=f"é{annotation['image_id']}", segmentation=[], note="犬 ]}")
    text = json.dumps(content, indent="\t", ensure_ascii=False, sort_keys=True)
    (tmp_path / "result.json").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    source = opened(tmp_path)
    assert boxes(source) == BOXES and source.fields == {"object_detection"}


def test_a_file_name_cannot_lead_out_of_the_folder(tmp_path):
    save_photo(tmp_path / "outside.jpg")
    root = write_coco_export(tmp_path / "data")
    edit_json(root / "result.json", lambda c: c["images"][0].update(file_name="../outside.jpg"))
    source = opened(root)
    assert sum(sizes(source)) == 7 and "1 photos that are not here" in source.notes[0]


def test_plain_folders_are_not_claimed(tmp_path):
    save_photo(tmp_path / "train/a.jpg")
    save_json(tmp_path / "intrinsics.json", {"fx": 1})
    save_json(tmp_path / "album.json", {"images": [{"file_name": "train/a.jpg"}]})
    save_json(tmp_path / "annotations/notes.json", [])
    assert opened(tmp_path) is None


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda c: c["images"][1].update(id=900), "two images have the same id"),
        (lambda c: c["images"][1].update(file_name="photo 0.jpg"), "twice"),
        (lambda c: c.pop("categories"), "needs the key 'categories'"),
        (lambda c: c["annotations"][3].pop("image_id"), "needs the key 'image_id'"),
        (lambda c: c["annotations"].clear(), "labels none of the photos"),
    ],
)
def test_a_file_that_makes_no_sense_is_refused(tmp_path, change, cause):
    edit_json(write_coco_export(tmp_path) / "result.json", change)
    with pytest.raises(InputError, match=f"result.json: .*{cause}"):
        opened(tmp_path)


def test_a_cut_file_is_refused_and_not_taken_for_plain_photos(tmp_path):
    path = write_coco_export(tmp_path) / "result.json"
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(InputError, match="cannot be read as a COCO file"):
        opened(tmp_path)


def test_splits_must_agree_on_categories_and_share_no_photo(tmp_path):
    path = write_coco(tmp_path) / "annotations/instances_val2017.json"
    edit_json(path, lambda c: c["categories"][0].update(name="comb"))
    with pytest.raises(InputError, match="calls category 90 'comb'"):
        opened(tmp_path)
    save_json(path, coco_content([f"{number:012d}.jpg" for number in (7, 8)]))
    with pytest.raises(InputError, match=r"is also in instances_train2017\.json"):
        opened(tmp_path)


@pytest.mark.parametrize(
    ("change", "lost"),
    [
        ({"bbox": [1, 2, -3, 4]}, {"object_detection"}),
        ({"bbox": [1, 2, float("nan"), 4]}, {"object_detection"}),
        ({"segmentation": [[0, 0, 1e9, 0, 1e9, 1e9]]}, {"segment_semantic"}),
        ({"segmentation": {"size": [HEIGHT, WIDTH], "counts": [5, 10**12]}}, {"segment_semantic"}),
        ({"segmentation": {"size": [HEIGHT, WIDTH], "counts": "55o"}}, {"segment_semantic"}),
        ({"category_id": 2}, {"object_detection", "segment_semantic"}),
    ],
)
def test_a_bad_annotation_costs_one_image_its_label(tmp_path, change, lost):
    edit_json(
        write_coco_export(tmp_path) / "result.json", lambda c: c["annotations"][0].update(change)
    )
    source, damage = opened(tmp_path), Damage()
    assert source.fields - read_one(source, "photo 1", damage).labels.keys() == lost
    assert "photo 1" in damage.causes[str(tmp_path / "result.json")]
    assert boxes(source, "photo 2") == BOXES


def test_masks_decode_as_pycocotools_encodes_them():
    rng = np.random.default_rng(0)
    for share in (0, 0.002, 0.5, 0.99, 1):
        mask = np.asfortranarray(rng.random((70, 90)) < share)
        np.testing.assert_array_equal(coco_shapes.mask(coco_mask.encode(mask), (70, 90)), mask)


def test_workers_get_eight_bytes_for_each_annotation(tmp_path):
    path = write_coco_export(tmp_path) / "result.json"
    small = opened(tmp_path)
    key = small.cache_key
    edit_json(path, lambda c: c.update(annotations=c["annotations"] * 101))
    large = opened(tmp_path)
    assert len(cloudpickle.dumps(large)) - len(cloudpickle.dumps(small)) <= 8 * 1400
    assert large.cache_key != key
