"""Writes small data sets in the layouts of Cityscapes, COCO and PASCAL_MT."""

import json

import numpy as np
import scipy.io
from PIL import Image

from ttn_keras.data.sources.damage import STRICT

HEIGHT, WIDTH = 32, 64


def save(path, array):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(array).save(path)


def save_json(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))


def save_photo(path):
    save(path, np.random.default_rng(0).integers(0, 256, (HEIGHT, WIDTH, 3), np.uint8))


def write_cityscapes(root, cities=None, frames=2):
    """A wall 10 m away, with sky above it, one car, a crowd of people in two places, a caravan."""
    cities = cities or {"train": ("aachen", "bochum", "ulm"), "val": ("lindau",), "test": ("bonn",)}
    labels = np.full((HEIGHT, WIDTH), 7, np.uint8)
    labels[:4], labels[-2:], labels[8:16, 16:32], labels[8:12, 40:44] = 23, 1, 26, 29
    labels[20:24, 0:4] = labels[20:22, 60:64] = 24
    instances = labels.astype(np.uint16)
    instances[labels == 26], instances[labels == 29] = 26003, 29000
    disparity = np.full((HEIGHT, WIDTH), round(2250 * 0.2 / 10 * 256) + 1, np.uint16)
    disparity[0], disparity[1], disparity[2] = 0, 1, 257  # unmeasured, endlessly far, 450 m
    camera = {
        "extrinsic": {"baseline": 0.2, "pitch": 0.04, "roll": 0, "x": 1.7, "y": 0.1, "z": 1.2},
        "intrinsic": {"fx": 2250, "fy": 2260, "u0": 1023.5, "v0": 511.5},
    }
    for split, names in cities.items():
        for city, frame in ((city, frame) for city in names for frame in range(frames)):
            stem = f"{split}/{city}/{city}_{frame:06d}_000019"
            truth = "gtCoarse" if split == "train_extra" else "gtFine"
            save_photo(root / f"leftImg8bit/{stem}_leftImg8bit.png")
            save(root / f"{truth}/{stem}_{truth}_labelIds.png", labels)
            save(root / f"{truth}/{stem}_{truth}_instanceIds.png", instances)
            save_photo(root / f"{truth}/{stem}_{truth}_color.png")
            save(root / f"disparity/{stem}_disparity.png", disparity)
            save_json(root / f"camera/{stem}_camera.json", camera)
    return root


def coco_content(names):
    """A dog and a crowd of people in every image but the first, which has nothing."""
    dog = {
        "segmentation": [[16, 8, 32, 8, 32, 24, 16, 24]],
        **{"area": 200.5, "iscrowd": 0, "bbox": [16, 8, 16, 16], "category_id": 18},
    }
    crowd = {
        "segmentation": {"counts": [48 * HEIGHT, 16 * HEIGHT], "size": [HEIGHT, WIDTH]},
        **{"area": 512, "iscrowd": 1, "bbox": [48, 0, 16, 32], "category_id": 1},
    }
    images = [
        {"id": 900 - 7 * n, "file_name": name, "height": HEIGHT, "width": WIDTH}
        for n, name in enumerate(names)
    ]
    objects = [{**shape, "image_id": image["id"]} for shape in (dog, crowd) for image in images[1:]]
    return {
        "info": {"description": "Écrit à la main"},
        "images": images,
        "annotations": [{**one, "id": n} for n, one in enumerate(objects, 1)],
        "categories": [
            {"id": id_, "name": name}
            for id_, name in ((90, "toothbrush"), (1, "person"), (18, "dog"))
        ],
    }


def write_coco(root, photos=""):
    for part, numbers in (("train2017", range(8)), ("val2017", range(8, 11))):
        names = [f"{number:012d}.jpg" for number in numbers]
        for name in names:
            save_photo(root / photos / part / name)
        save_json(root / f"annotations/instances_{part}.json", coco_content(names))
        save_json(root / f"annotations/captions_{part}.json", coco_content(names))
    save_photo(root / photos / "test2017/000000000099.jpg")
    return root


def write_coco_export(root, photos="", file="result.json", count=8, prefix=""):
    names = [f"{prefix}photo {number}.jpg" for number in range(count)]
    for name in names:
        save_photo(root / photos / name)
    save_json(root / file, coco_content(names))
    return root


def _structs(fields, rows):
    array = np.zeros((1, len(rows)), [(field, object) for field in fields])
    for index, row in enumerate(rows):
        array[0, index] = row
    return array if rows else np.zeros((0, 0))


def _mask(rows):
    mask = np.zeros((HEIGHT, WIDTH), np.uint8)
    mask[rows, :8] = 1
    return mask


def write_pascal(root, compress=True):
    """Floor (158) on the left and sky (360) on the right. Even images have a person with parts."""
    ids = [f"2008_{number:06d}" for number in range(10)]
    (root / "ImageSets/Context").mkdir(parents=True)
    (root / "ImageSets/Context/train.txt").write_text("\n".join(ids[:8]) + "\n")
    (root / "ImageSets/Context/val.txt").write_text("\n".join(ids[8:]) + "\n")
    (root / "pascal-context/trainval").mkdir(parents=True)
    (root / "human_parts").mkdir()
    left = np.broadcast_to(np.arange(WIDTH) < WIDTH // 2, (HEIGHT, WIDTH))
    names = "head", "torso", "luarm", "rhand", "ruleg", "lfoot"
    parts = _structs(("part_name", "mask"), [(n, _mask(row)) for row, n in enumerate(names, 1)])
    paw = _structs(("part_name", "mask"), [("lfpa", _mask(20))])
    for number, id_ in enumerate(ids):
        save_photo(root / f"JPEGImages/{id_}.jpg")
        context = {"LabelMap": np.where(left, 158, 360).astype(np.uint16)}
        path = root / f"pascal-context/trainval/{id_}.mat"
        scipy.io.savemat(path, context, do_compression=compress)
        person = "person", 15, _mask(slice(8)), _structs((), []) if number % 2 else parts
        objects = _structs(
            ("class", "class_ind", "mask", "parts"), [("dog", 12, _mask(20), paw), person]
        )
        annotation = {"anno": {"imname": id_, "objects": objects}}
        scipy.io.savemat(root / f"human_parts/{id_}.mat", annotation, do_compression=compress)
        save(root / f"semseg/pascal-context/{id_}.png", np.where(left, 20, 255).astype(np.uint8))
        normals = np.where(left[..., None], (128, 255, 128), (128, 128, 255))
        save(root / f"normals_distill/{id_}.png", normals.astype(np.uint8))
        save(root / f"sal_distill/{id_}.png", np.where(left, 128, 127).astype(np.uint8))
    save(root / f"semseg/VOC12/{ids[1]}.png", np.zeros((HEIGHT, WIDTH), np.uint8))
    save_photo(root / "JPEGImages/2011_000001.jpg")
    return root


def read_one(source, id_=None, damage=STRICT):
    (sample,) = source.read([id_ or source.splits["test"][-1]], source.fields, damage=damage)
    return sample


def edit_json(path, change):
    content = json.loads(path.read_text())
    change(content)
    save_json(path, content)
