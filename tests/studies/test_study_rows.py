import csv
import io
from types import SimpleNamespace

import numpy as np
import pandas as pd

from ttn_keras.correlation.gamma import Gamma
from ttn_keras.studies.gammas import changes_in
from ttn_keras.studies.rows import Row, headline_rows, rows_as_csv, summarise
from ttn_keras.tasks.registry import all_tasks


def score(seed, setting, task, method, value, metric="mean", note=""):
    return Row(seed, "scores", setting, task, method, 0, metric, value, note)


def test_the_summary_gives_the_mean_and_sample_deviation_with_references_last():
    frame = pd.DataFrame(
        [
            score(0, "", "normal", "mean_label", 40),
            score(1, "", "normal", "mean_label", 40),
            score(0, "3", "normal", "ttnet", 50, note="simulated"),
            score(1, "3", "normal", "ttnet", 60, note="simulated"),
            score(0, "10", "normal", "ttnet", 30),
        ]
    )
    lines = [" ".join(line.split()) for line in summarise([frame]).splitlines()]
    first = lines.index("3 ttnet 0 55 ± 7.1")
    assert lines[first + 1 : first + 3] == ["10 ttnet 0 30", "mean_label 0 40 ± 0"]
    assert lines[-1] == "Note on 3: simulated"


def test_each_task_is_shown_by_its_own_main_metric():
    frame = pd.DataFrame(
        score(0, "", task, "ttnet", 1, metric)
        for task in ("normal", "depth_zbuffer")
        for metric in ("mean", "abs_rel", "rmse")
    )
    shown = headline_rows(frame, all_tasks())
    assert shown[["task", "metric"]].to_numpy().tolist() == [
        ["normal", "mean"],
        ["depth_zbuffer", "abs_rel"],
    ]


def test_the_csv_keeps_negative_numbers_and_disarms_formulas():
    frame = pd.DataFrame([score(0, "", "normal", "ttnet", -1.25e-7, note='=a,"b".csv')])
    (row,) = csv.DictReader(io.StringIO(rows_as_csv(frame)))
    assert (float(row["value"]), row["note"], row["seed"]) == (-1.25e-7, '\'=a,"b".csv', "0")


def test_a_change_in_gamma_counts_only_pairs_that_the_reference_rates():
    tasks = "a", "b", "c", "d"
    values = np.array([[3, 1, 2, 0], [1, 3, -1, 1], [2, -1, 3, 1], [0, 1, 1, 3]], np.float32)
    other = values.copy()
    other[0, 3] = 2  # unrated in the reference
    other[0, 2] = 1  # read by TTNet
    other[2, 3] = 2  # not read
    plan = SimpleNamespace(known=("a", "b"), targets=("c",))
    changes = changes_in(Gamma(tasks, other, ""), Gamma(tasks, values, ""), plan)
    assert changes == {"pairs_changed": 2 / 10, "used_pairs_changed": 1 / 4}
