import keras
import numpy as np
import pytest
import tensorflow as tf

from ttn_keras.tasks.detection import ObjectDetection

TASK = ObjectDetection(3)


def random_labels(images, seed=0):
    rng, labels = np.random.default_rng(seed), []
    for index in range(images):
        centres = rng.permutation([(0.3, 0.3), (0.7, 0.3), (0.3, 0.7), (0.7, 0.7)])[: index % 5]
        centres += rng.uniform(-0.08, 0.08, centres.shape)
        reach = rng.uniform(0.015, 0.22, centres.shape)
        extras = [(rng.integers(3), 0, np.prod(2 * half * 256)) for half in reach]
        boxes = np.c_[centres - reach, centres + reach, np.reshape(extras, (-1, 3))]
        labels.append(TASK.resize(boxes, (16, 16)))
    return np.stack(labels)


def scores(predictions, labels):
    meter = TASK.meter()
    for prediction, label in zip(predictions, labels, strict=True):
        meter.update(np.asarray(prediction), label, None)
    return meter.result()


def test_raw_values_fitted_to_the_loss_find_every_box():
    labels = random_labels(5)
    raw = tf.Variable(tf.zeros((5, 12, 16, TASK.channels)))
    optimizer = keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(0.15, 150))

    @tf.function
    def step():
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(TASK.loss(raw, tf.constant(labels)))
        optimizer.apply([tape.gradient(loss, raw)], [raw])
        return loss

    losses = [float(step()) for _ in range(150)]
    assert 0.2 < losses[0] < 5 and losses[-1] < losses[0] / 20
    assert scores(TASK.decode(raw), labels)["ap"] > 0.97


def test_a_crowd_excuses_only_its_own_class_inside_it():
    label = TASK.resize(np.array([[0, 0, 0.5, 1, 1, 1, 99]]), (8, 8))[None]

    def loss_with_alarm(column, class_):
        raw = np.zeros((1, 8, 8, TASK.channels), np.float32)
        raw[..., 4:] = -9
        raw[0, 4, column, 4 + class_] = 4
        return float(TASK.loss(tf.constant(raw), tf.constant(label))[0])

    assert loss_with_alarm(1, 1) < 1e-6
    assert loss_with_alarm(6, 1) == pytest.approx(loss_with_alarm(1, 2))
    assert loss_with_alarm(6, 1) > 1


def test_resizing_is_idempotent_and_cuts_crowds_first():
    boxes = np.tile(np.float32([0.1, 0.1, 0.2, 0.2, 0, 0, 1]), (104, 1))
    boxes[:, 6], boxes[:6, 5] = range(104), 1
    once = TASK.resize(boxes, (4, 4))
    assert once[:, 6].tolist() == [*range(6, 104), 0, 1]
    for label in (once, TASK.resize(boxes[:9], (4, 4)), TASK.resize(boxes[:0], (4, 4))):
        assert label.shape == (100, 7)
        np.testing.assert_array_equal(TASK.resize(label, (9, 9)), label)


def test_the_flipped_label_is_drawn_as_the_mirrored_picture():
    label, image = random_labels(4)[3], np.zeros((48, 64, 3), np.uint8)
    picture = TASK.picture(label, image, None)
    assert picture.any()
    np.testing.assert_array_equal(TASK.picture(TASK.flip(label), image, None), picture[:, ::-1])
    assert not TASK.picture(random_labels(1)[0], image, None).any()


def test_the_mean_finds_what_is_always_in_one_place():
    labels = random_labels(40)
    labels[:, -1] = 0.0, 0.82, 0.9, 1.0, 2, 0, 9000
    labels[:, :-1, 4] %= 2
    mean = TASK.mean(labels)
    assert mean.shape == (100, 7) and 1 / 3 < scores([mean] * 40, labels)["ap50"] < 0.6
    np.testing.assert_allclose(mean[0, :5], labels[0, -1, :5], atol=1e-6)
    assert not TASK.mean(random_labels(1)).any()


def test_a_saved_model_decodes_any_batch_and_drops_duplicates(tmp_path):
    module = tf.Module()
    module.serve = tf.function(
        lambda raw, size: TASK.present(raw, (size[0], size[1])),
        input_signature=[tf.TensorSpec((None, 4, 4, 7)), tf.TensorSpec((2,), tf.int32)],
    )
    tf.saved_model.save(module, str(tmp_path))
    raw = np.zeros((3, 4, 4, 7), np.float32)
    raw[..., 4:] = -9
    # The cells at x = 1/8 and 5/8 both point at a box from 1/4 to 1/2.
    raw[:, 1, 0, [0, 6]], raw[:, 1, 2, [0, 6]] = (2.5, 3), (-2.5, 2.5)
    rows = tf.saved_model.load(str(tmp_path)).serve(raw, [100, 200]).numpy()
    assert rows.shape == (3, 100, 7)
    expected = 0.25, 0.25, 0.5, 0.5, 2, 1 / (1 + np.exp(-2)), 1250
    np.testing.assert_allclose(rows[2, 0], expected, rtol=1e-5)
    assert rows[:, 1:, 5].max() < 1e-6
