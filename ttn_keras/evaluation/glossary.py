"""What each metric is called, how it is pooled, and which way is better."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Term:
    """
    Attributes:
        suffix: Follows the number.
        higher_is_better: None for a metric of the user's own.
        pooled: Whether an example counts by its valid pixels, or else once.
        power: 2 for the root of a mean square.
    """

    title: str
    suffix: str = ""
    higher_is_better: bool | None = False
    limits: tuple[float, float] = 0, math.inf
    pooled: bool = False
    power: int = 1

    def format(self, value: float) -> str:
        return f"{number(value)}{self.suffix}"

    def is_no_better(self, value: float, rival: float) -> bool:
        return value == rival or self.higher_is_better == (value < rival)


def number(value: float) -> str:
    """Three significant digits, or a large number's whole part."""
    return f"{value:.0f}" if 99.95 <= abs(value) < 1e6 else f"{value:#.3g}"


def _share(title: str, pooled: bool = False) -> Term:
    return Term(title, "", True, (0, 1), pooled)


def _within(degrees: float) -> Term:
    return Term(f"within {degrees}°", "%", True, (0, 100), pooled=True)


_TERMS = {
    "mean": Term("mean angle", "°", pooled=True),
    "median": Term("median angle", "°", pooled=True),
    "within_11_25": _within(11.25),
    "within_22_5": _within(22.5),
    "within_30": _within(30),
    "mae": Term("mean error", pooled=True),
    "rmse": Term("RMSE", pooled=True, power=2),
    "rmse_log": Term("RMSE of logs", pooled=True, power=2),
    "abs_rel": Term("relative error", pooled=True),
    "sq_rel": Term("squared relative error", pooled=True),
    "delta1": _share("share within 1.25×", pooled=True),
    "delta2": _share("share within 1.25²×", pooled=True),
    "delta3": _share("share within 1.25³×", pooled=True),
    "pixel_error": Term("pixel error"),
    "keypoint_error": Term("keypoint error"),
    "rotation_error": Term("rotation error", "°"),
    "translation_error": Term("translation error", "°"),
    "angle_error": Term("angle error", "°"),
    "miou": _share("mean IoU", pooled=True),
    "pixel_accuracy": _share("pixel accuracy", pooled=True),
    "adjusted_rand": Term("adjusted Rand index", "", True, (-1, 1)),
    "variation_of_information": Term("variation of information"),
    "accuracy": _share("accuracy"),
    "kl_divergence": Term("KL divergence"),
    "brier": Term("Brier score"),
    "ap": _share("AP"),
    "ap50": _share("AP at IoU 0.5"),
    "ap75": _share("AP at IoU 0.75"),
    "ap_small": _share("AP, small objects"),
    "ap_medium": _share("AP, medium objects"),
    "ap_large": _share("AP, large objects"),
    "ods_f": _share("F-measure (ODS)"),
    "ois_f": _share("F-measure (OIS)"),
    "max_iou": _share("best IoU"),
    "confidence_correlation": Term("confidence correlation", "", True, (-1, 1)),
}


def term(metric: str) -> Term:
    return _TERMS.get(metric) or Term(metric, "", None, (-math.inf, math.inf))
