import math

from schemas.config import Config
from tests.data.test_budget import DEPTH, depth_labels
from ttn_keras.data.budget import folds
from ttn_keras.data.labels import LabelSet
from ttn_keras.methods.fine_tuned import schedule_for


def test_more_labels_never_mean_fewer_steps_on_a_new_task(tmp_path):
    everything, steps = LabelSet(depth_labels(tmp_path, 800), DEPTH), []
    for count in (2, 10, 40, 41, 50, 200, 800):
        fitted = len(folds(everything[:count])[0][0])
        schedule = schedule_for(Config(), False, count, fitted)
        most = math.ceil(schedule.max_epochs * fitted / schedule.batch_size)
        steps.append(min(schedule.steps, most))
    assert min(steps) == Config().few_shot.steps and steps[-1] == Config().fit.steps
    assert steps[3] >= steps[2]
