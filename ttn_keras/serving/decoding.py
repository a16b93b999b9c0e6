"""Decodes users' image files inside a SavedModel, as ingest does outside it."""

import numpy as np
import tensorflow as tf

from ttn_keras.tasks.tensors import Tensor

_HEADER_BYTES = 4096
# EXIF's orientation entry up to its value, in big-endian and in little-endian files.
_ORIENTATION_ENTRIES = (
    np.frombuffer(bytes.fromhex("011200030000000100"), np.uint8),
    np.frombuffer(bytes.fromhex("1201030001000000"), np.uint8),
)


def decode_photos(files: Tensor) -> Tensor:
    """A batch of JPEG or PNG files of one size, as upright uint8 RGB."""
    return tf.map_fn(_decode, files, fn_output_signature=tf.TensorSpec((None, None, 3), tf.uint8))


def _decode(file: Tensor) -> Tensor:
    # This decoder reads PNG too. Its default method would differ from Pillow's.
    photo = tf.io.decode_jpeg(file, channels=3, dct_method="INTEGER_ACCURATE")
    orientation = _orientation(file)

    def when(orientations: list[int], changed: Tensor, photo: Tensor) -> Tensor:
        return tf.cond(tf.reduce_any(orientation == orientations), lambda: changed, lambda: photo)

    photo = when([5, 6, 7, 8], tf.transpose(photo, (1, 0, 2)), photo)
    photo = when([2, 3, 6, 7], photo[:, ::-1], photo)
    return when([3, 4, 7, 8], photo[::-1], photo)


def _orientation(file: Tensor) -> Tensor:
    """The first EXIF orientation in the file's header, or 0. TensorFlow's decoders ignore it."""
    header = tf.io.decode_raw(file, tf.uint8, fixed_length=_HEADER_BYTES)
    windows = tf.signal.frame(tf.cast(header, tf.int32), 10, 1)
    values = sum(
        tf.where(tf.reduce_all(windows[:, : len(entry)] == entry, -1), windows[:, len(entry)], 0)
        for entry in _ORIENTATION_ENTRIES
    )
    return tf.gather(values, tf.argmax(tf.sign(values)))
