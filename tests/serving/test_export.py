import io

import numpy as np
import pytest
import tensorflow as tf
from PIL import ExifTags, Image, ImageOps

from ttn_keras.serving.decoding import decode_photos


@pytest.fixture
def export(exported):
    return lambda task: tf.saved_model.load(str(exported(task)))


def photos(*shape):
    return np.random.default_rng(shape).integers(256, size=(*shape, 3), dtype=np.uint8)


def encoded(batch, kind):
    files = [io.BytesIO() for _ in batch]
    for photo, file in zip(batch, files, strict=True):
        Image.fromarray(photo).save(file, kind)
    return [file.getvalue() for file in files]


def test_dense_outputs_have_the_inputs_size_and_physical_units(export):
    model = export("normal")
    for shape in (1, 20, 33), (3, 75, 50):
        (normals,) = model.signatures["serving_default"](image=photos(*shape)).values()
        assert normals.shape == (*shape, 3)
        np.testing.assert_allclose(np.linalg.norm(normals, axis=-1), 1, atol=1e-5)
    confidence = model.signatures["with_confidence"](image=photos(3, 9, 9))["confidence"].numpy()
    assert confidence.shape == (3,)
    assert ((confidence > 0) & (confidence <= 1)).all()


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
def test_a_pair_of_encoded_files_gives_what_their_pixels_give(export, kind):
    model = export("fixated_pose")
    files = {
        "image_a": encoded(photos(2, 40, 30), kind),
        "image_b": encoded(photos(2, 36, 48), kind),
    }
    pixels = {k: np.stack([Image.open(io.BytesIO(f)) for f in batch]) for k, batch in files.items()}
    from_bytes = model.signatures["serving_bytes"](**{k: tf.constant(v) for k, v in files.items()})
    from_pixels = model.signatures["serving_default"](**pixels)
    assert from_pixels["fixated_pose"].shape == (2, 6)
    np.testing.assert_allclose(from_bytes["fixated_pose"], from_pixels["fixated_pose"], atol=1e-3)


def test_colorization_cannot_see_colour(export):
    model, photo = export("colorization"), photos(1, 32, 32)
    grey = np.asarray(Image.fromarray(photo[0]).convert("L").convert("RGB"))[None]
    from_colour, from_grey = (
        model.signatures["serving_default"](image=x)["colorization"] for x in (photo, grey)
    )
    assert np.abs(from_colour - from_grey).mean() < 0.05 * np.std(from_grey)


@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("orientation", range(1, 9))
def test_encoded_photos_are_turned_upright_as_pillow_turns_them(orientation, byte_order):
    exif, file = Image.Exif(), io.BytesIO()
    exif.endian, exif[ExifTags.Base.Orientation] = byte_order, orientation
    Image.fromarray(photos(16, 24)).save(file, "JPEG", exif=exif)
    upright = ImageOps.exif_transpose(Image.open(file))
    np.testing.assert_array_equal(decode_photos(tf.constant([file.getvalue()]))[0], upright)


@pytest.mark.parametrize(
    ("task", "inputs", "shape"),
    [
        ("egomotion", ["image_a", "image_b", "image_c"], (2, 18)),
        ("segment_unsup2d", ["image"], (2, 21, 30, 1)),
        ("jigsaw", ["image"], (2, 100)),
    ],
)
def test_triplets_regions_and_classes_are_served(export, task, inputs, shape):
    serve = export(task).signatures["serving_default"]
    assert serve(**dict.fromkeys(inputs, photos(2, 21, 30)))[task].shape == shape


def test_inpainting_cannot_see_the_centre(export):
    serve, photo = export("inpainting").signatures["serving_default"], photos(1, 32, 32)
    centre, rim = photo.copy(), photo.copy()
    centre[:, 8:24, 8:24] = rim[:, :8] = 0
    whole, *changed = (serve(image=x)["inpainting"].numpy() for x in (photo, centre, rim))
    assert [np.array_equal(whole, x) for x in changed] == [True, False]
