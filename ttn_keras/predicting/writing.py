"""The files of one prediction, in a folder that holds only such files."""

import io
import json
import os
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from etils import epath

from ttn_keras.errors import FileError, InputError
from ttn_keras.predicting.cameras import Camera, assumed_camera
from ttn_keras.predicting.depth_files import PNG_UNIT, depth_png, point_cloud
from ttn_keras.predicting.fields import fields_of
from ttn_keras.predicting.jobs import Job, Photo
from ttn_keras.predicting.pictures import draw
from ttn_keras.serving.loading import LoadedModel, Predicted
from ttn_keras.stored import RUN_MARKER, atomically
from ttn_keras.tasks.depth import ZDepth

_FORMAT = 1
_MARK = "predictions"
_PICTURE_QUALITY = 92


@dataclass(frozen=True)
class Shot:
    """A job whose photos have been read. It has a camera only if a task needs one."""

    job: Job
    images: Sequence[np.ndarray]
    camera: Camera | None


def claim(folders: Collection[epath.Path], photos: Sequence[Photo]) -> None:
    """Marks the folders as ours, which also keeps them out of later listings of photos."""
    sources = {os.path.dirname(os.path.realpath(photo.file)) for photo in photos}  # noqa: PTH120
    for folder in folders:
        inside = os.path.realpath(folder) + os.sep
        if any((source + os.sep).startswith(inside) for source in sources):
            raise InputError(f"{folder}: holds some of the photos; use another --out")
    try:
        for folder in folders:
            marker = folder / RUN_MARKER
            ours = marker.exists() and marker.read_text() == _MARK
            if not ours and folder.exists() and any(folder.iterdir()):
                raise InputError(f"{folder}: has files that are not predictions; use another --out")
        for folder in folders:
            _write(folder / RUN_MARKER, _MARK.encode())
    except OSError as error:
        raise InputError(f"{folder}: cannot be written to ({error.strerror})") from error


def write_prediction(
    folder: epath.Path, model: LoadedModel, shot: Shot, predicted: Predicted, ply: bool
) -> dict[str, Any]:
    """Returns the content of the JSON file, which comes last and so vouches for the others."""
    task, value, photo = model.task, predicted.value, shot.images[0]
    size = photo.shape[0], photo.shape[1]
    if not np.isfinite(value).all():
        raise FileError(shot.job.photos[0].file, f"the {task.name} model's values are not finite")
    camera = shot.camera or assumed_camera(size)

    def path(suffix: str) -> epath.Path:
        return folder / (shot.job.name + suffix)

    for stale in ".json", ".ply":
        path(stale).unlink(missing_ok=True)
    record = {
        "format": _FORMAT,
        "task": task.name,
        "method": model.method,
        "photos": [str(each.file) for each in shot.job.photos],
        "height": size[0],
        "width": size[1],
        "unit": task.unit,
        "confidence": predicted.confidence,
        **fields_of(task, model.facts.own.get(task.name), value, size),
    }
    if shot.camera:
        record["camera"] = {"from": camera.origin, **asdict(camera.intrinsics)}
    _write(path(".npy"), *_npy(value))
    picture = io.BytesIO()
    draw(task, value, photo, camera.intrinsics).save(picture, "JPEG", quality=_PICTURE_QUALITY)
    _write(path(".picture.jpg"), picture.getvalue())
    if isinstance(task, ZDepth):
        png, too_far = depth_png(value)
        _write(path(".mm.png"), png)
        record |= {"png_unit": PNG_UNIT, "png_pixels_too_far": too_far}
        if ply:
            _write(path(".ply"), *point_cloud(task, value, photo, camera))
    _write(path(".json"), json.dumps(record, indent=2).encode(), b"\n")
    return record


def _npy(value: np.ndarray) -> tuple[bytes, np.ndarray]:
    """The parts of a .npy file. On a full disk, `np.save` fails without saying why."""
    header, value = io.BytesIO(), np.ascontiguousarray(value)
    np.lib.format.write_array_header_1_0(header, np.lib.format.header_data_from_array_1_0(value))
    return header.getvalue(), value


def _write(path: epath.Path, *parts: bytes | np.ndarray) -> None:
    with atomically(path) as draft, draft.open("wb") as file:
        file.writelines(parts)
