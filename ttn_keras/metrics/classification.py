"""Scores of class probabilities, averaged over examples."""

import numpy as np
from scipy import special

from ttn_keras.geometry.camera import Intrinsics
from ttn_keras.metrics.meter import MeanMeter, paired_rows

_LEAST_PROBABILITY = 1e-7


class ClassMeter(MeanMeter):
    """A single value is the probability of yes. The label may be a distribution too."""

    def update(
        self, prediction: np.ndarray, label: np.ndarray, camera: Intrinsics | None = None
    ) -> float:
        """Returns the Brier score, which one confident mistake cannot blow up."""
        prediction, label = paired_rows(prediction, np.asarray(label, np.float64))
        if not np.isfinite(label).all():
            return np.nan
        if label.size == 1:
            prediction, label = np.append(1 - prediction, prediction), np.append(1 - label, label)
        prediction = np.nan_to_num(prediction).clip(_LEAST_PROBABILITY, 1)
        tied = prediction == prediction.max()
        brier = float(np.sum((prediction - label) ** 2))
        self._add(
            accuracy=np.mean(label[tied] == label.max()),
            kl_divergence=special.rel_entr(label, prediction).sum(),
            brier=brier,
        )
        return brier
