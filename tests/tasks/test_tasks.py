import math
from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf
from scipy.spatial.transform import Rotation

from ttn_keras.geometry.camera import rotation_from_euler
from ttn_keras.geometry.depth_labels import DEPTH_LABELS, labels_from_depth
from ttn_keras.geometry.jigsaw import ORDERS
from ttn_keras.geometry.layout import layout_label, vanishing_label
from ttn_keras.geometry.pose import relative_pose
from ttn_keras.tasks.registry import TASKONOMY_TASKS, all_tasks
from ttn_keras.tasks.sample import Sample
from ttn_keras.tasks.task import Kind
from ttn_keras.tasks.vectors import rotation_distance, rotations
from ttn_keras.tasks.views import GREY, NOISY

TASKS = {name: all_tasks()[name] for name in TASKONOMY_TASKS}
MIRROR = np.diag([-1.0, 1, 1])


def for_tasks(keep=lambda task: True):
    chosen = {name: task for name, task in TASKS.items() if keep(task)}
    return pytest.mark.parametrize("task", chosen.values(), ids=chosen)


def pose_of(first, second):
    return relative_pose(first.rotation, first.location, second.rotation, second.location)


def class_shares(view, classes):
    counts = np.bincount(view.classes.ravel(), minlength=classes)
    return (counts / counts.sum()).astype(np.float32)


def sample_of(view, partner, third):
    pose = pose_of(view, partner)
    labels = labels_from_depth(view.depth, view.camera, DEPTH_LABELS) | {
        "class_object": class_shares(view, 1000),
        "class_scene": class_shares(view, 63),
        "point_matching": np.float32([view.point % 4 == 0]),
        "egomotion": np.concatenate([pose, pose_of(view, third), pose_of(partner, third)]),
        "segment_semantic": view.classes[..., None].astype(np.float32) - 1,
        "vanishing_point": vanishing_label(view.rotation),
        "room_layout": layout_label(view.rotation, view.location, view.box_min, view.box_max),
        "fixated_pose": pose,
        "nonfixated_pose": pose,
    }
    return Sample("view", view.rgb, view.camera, labels)


def in_a_mirrored_world(view):
    return replace(
        view,
        **{name: getattr(view, name)[:, ::-1] for name in ("rgb", "depth", "classes")},
        rotation=MIRROR @ view.rotation @ MIRROR,
        location=MIRROR @ view.location,
        box_min=np.minimum(MIRROR @ view.box_min, MIRROR @ view.box_max),
        box_max=np.maximum(MIRROR @ view.box_min, MIRROR @ view.box_max),
    )


@pytest.fixture(scope="module")
def pairs(views):
    return list(zip(views[::4], views[1::4], views[2::4], strict=True))[:4]


@pytest.fixture
def labels(task, pairs):
    return np.array([task.label(sample_of(*pair)) for pair in pairs])


def raw_for(task, labels):
    """The network output that means these labels, from each task's stated form."""
    if task.kind is Kind.DENSE:
        return np.nan_to_num(task.encode(labels))
    if task.kind is Kind.CLASSES:
        return 20.0 * (labels == np.arange(task.channels))
    if task.name == "jigsaw":
        return 60.0 * np.eye(9)[ORDERS[labels.argmax(axis=1)]].reshape(-1, 81)
    if task.kind is Kind.CLASS:
        return np.log(labels + 1e-12)
    if task.name == "point_matching":
        return 40 * labels - 20
    if task.kind is Kind.PAIR:
        return labels / np.resize(np.repeat([0.1, 0.3], 3), labels.shape)
    if task.name == "vanishing_point":
        angles = Rotation.from_matrix(labels.reshape(-1, 3, 3)).as_euler("xyz")
        return 4 * (angles - [np.pi / 2, 0, -np.pi / 4])
    centre, half = (
        Rotation.from_euler("xyz", labels[:, 3:6]).apply(labels[:, :3]),
        labels[:, 6:] / 2,
    )
    faces = np.hstack([half + centre, half - centre]) / [3, 2, 1.2, 1.2, 2, 1.4]
    return 4 * np.hstack([labels[:, 3:6] - [np.pi / 2, 0, -np.pi / 2], np.log(faces)])


def loss_and_gradient(task, raw, labels):
    raw = tf.constant(raw, tf.float32)
    with tf.GradientTape() as tape:
        tape.watch(raw)
        loss = task.loss(raw, tf.constant(labels))
    return loss.numpy(), tape.gradient(loss, raw).numpy()


def decode(task, raw):
    return np.asarray(task.decode(tf.constant(raw, tf.float32)))


# A puzzle is picked by the photo's bytes, and regions have tests of their own.
@for_tasks(lambda task: task.name != "jigsaw" and task.kind is not Kind.REGIONS)
def test_flip_gives_the_mirrored_worlds_label_and_undoes_itself(task, pairs, labels):
    tolerance = 1e-4 * np.nanmax(np.abs(labels))
    for pair, label in zip(pairs, labels, strict=True):
        mirrored = task.label(sample_of(*map(in_a_mirrored_world, pair)))
        np.testing.assert_allclose(task.flip(label), mirrored, atol=tolerance)
        np.testing.assert_allclose(task.flip(task.flip(label)), label, atol=tolerance)


@for_tasks(lambda task: task.kind is Kind.PAIR)
def test_swap_gives_the_reversed_pairs_label(task, pairs, labels):
    orders = [(c, b, a) if task.images == 3 else (b, a, c) for a, b, c in pairs]
    reversed_labels = [task.label(sample_of(*order)) for order in orders]
    np.testing.assert_allclose([task.swap(label) for label in labels], reversed_labels, atol=1e-5)


@for_tasks(lambda task: task.kind is not Kind.REGIONS)
def test_decode_gives_back_the_label(task, labels):
    valid = ~np.isnan(labels)
    decoded = decode(task, raw_for(task, labels))
    np.testing.assert_allclose(decoded[valid], labels[valid], atol=1e-5 * abs(labels[valid]).max())


@for_tasks(lambda task: task.kind is not Kind.REGIONS)
def test_the_loss_is_least_at_the_true_label(task, labels):
    truth, rng = raw_for(task, labels), np.random.default_rng(0)
    least, gradient = loss_and_gradient(task, truth, labels)
    assert least.shape == (len(labels),) and (least < 0.02).all()
    assert np.isfinite(gradient).all()
    noise = 100 if "accuracy" in "".join(task.headline) else 0.2
    for _ in range(3):
        wrong = truth + rng.normal(0, noise, truth.shape)
        worse = loss_and_gradient(task, wrong, labels)[0] - least
        assert (worse > 0).all() or (noise == 100 and worse.sum() > 0)  # a guess can be right


@for_tasks(lambda task: task.kind in (Kind.DENSE, Kind.CLASSES))
def test_missing_pixels_add_neither_loss_nor_gradient(task, labels):
    raw = np.random.default_rng(0).normal(size=(*labels.shape[:3], task.channels))
    labels[:, :, :30], labels[0] = np.nan, np.nan
    loss, gradient = loss_and_gradient(task, raw, labels)
    cropped, _ = loss_and_gradient(task, raw[:, :, 30:], labels[:, :, 30:])
    np.testing.assert_allclose(loss, cropped, rtol=1e-4)
    assert loss[0] == 0 and loss[1:].any()
    assert np.isfinite(gradient).all() and gradient.any()
    assert not gradient[np.isnan(labels[..., 0])].any()


@pytest.mark.filterwarnings("ignore:Conversion from CIE-LAB")
@for_tasks()
def test_a_wild_output_is_still_finite_and_a_picture_at_the_images_size(task, views, labels):
    view, shape = views[0], (1, 6, 8) if task.kind.per_pixel else (1,)
    raw = (
        np.random.default_rng(0)
        .normal(0, 100, (*shape, task.channels * math.comb(max(2, task.images), 2)))
        .astype(np.float32)
    )
    (prediction,) = np.asarray(task.present(tf.constant(raw), view.depth.shape))
    assert prediction.shape == labels[0].shape and np.isfinite(prediction).all()
    pictures = [task.picture(value, view.rgb, view.camera) for value in (labels[0], prediction)]
    for picture in pictures:
        assert (picture.shape, picture.dtype) == (view.rgb.shape, np.uint8)
    assert (pictures[0] != pictures[1]).any() or np.allclose(prediction, labels[0])


@for_tasks()
def test_the_meter_reports_the_headline_and_prefers_the_truth(task, views, labels):
    meter, camera = task.meter(), views[0].camera
    right, wrong = (meter.update(guess, labels[0], camera) for guess in labels[[0, -1]])
    assert right == pytest.approx(0, abs=0.05) and wrong > right
    assert set(task.headline) <= meter.result().keys()


@for_tasks()
def test_the_mean_of_one_repeated_label_is_that_label(task, labels):
    valid = ~np.isnan(labels[0])
    mean = task.mean(iter([labels[0]] * 3))
    assert np.isfinite(mean).all()
    np.testing.assert_allclose(mean[valid], labels[0][valid], atol=1e-5)


@pytest.mark.parametrize(
    ("name", "labels", "mean"),
    [
        (
            "depth_zbuffer",
            [[[[1], [np.nan], [np.nan]]], [[[4], [16], [np.nan]]]],
            [[[2], [16], [4]]],
        ),
        ("normal", [[[[1, 0, 0]]], [[[0, 0, -1]]]], [[[0.5**0.5, 0, -(0.5**0.5)]]]),
        ("segment_semantic", [[[[1]]], [[[9]]], [[[9]]], *[[[[np.nan]]]] * 3], [[[9]]]),
        (
            "fixated_pose",
            [[0, 0, 3, 1, 0, 0], [0, 0, -3.1, 3, 0, 0]],
            [0, 0, np.pi - 0.05, 2, 0, 0],
        ),
    ],
)
def test_means_respect_holes_directions_classes_and_wrapping_angles(name, labels, mean):
    np.testing.assert_allclose(TASKS[name].mean(np.array(labels, np.float32)), mean, atol=1e-5)


def test_differentiable_rotations_agree_with_the_geometry():
    angles = np.random.default_rng(0).uniform(-4, 4, (20, 3)).astype(np.float32)
    matrices = rotations(angles)
    np.testing.assert_allclose(matrices, [rotation_from_euler(a) for a in angles], atol=1e-5)
    turned = rotations(angles + np.float32([0, 0, 0.2 + 2 * np.pi]))
    np.testing.assert_allclose(rotation_distance(matrices, turned), 0.2, atol=1e-3)


def test_colorization_is_shown_grey_and_labelled_in_lab():
    red = np.full((2, 2, 3), [255, 0, 0], np.uint8)
    task = TASKS["colorization"]
    np.testing.assert_allclose(task.label(Sample("red", red))[0, 0], [80.09, 67.20], atol=0.02)
    assert task.view is GREY
    np.testing.assert_allclose(GREY.filter(red[None].astype(np.float32)), 76.2, atol=0.1)


def test_denoising_is_shown_noise_of_variance_one_hundredth():
    noisy = NOISY.corrupt(np.full((64, 64, 3), 128, np.uint8), np.random.default_rng(0))
    assert TASKS["denoising"].view is NOISY
    assert np.var(noisy / 255) == pytest.approx(0.01, rel=0.05)
