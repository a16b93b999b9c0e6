"""Sizes of the studies."""

from typing import Any

from schemas.study import SIX_IN_3D

STUDY_PRESETS: dict[str, dict[str, Any]] = {
    "smoke": {
        "autoencoder": {"width": 32, "steps": 50},
        "known_sets": ["ttnet4", "ttnet6"],
        "steps_per_task": 10,
        "transfer_labels": 48,
        "snapshots": 2,
        "label_counts": [4, 48],
    },
    "demo": {},
    "paper": {
        "seeds": 3,
        "autoencoder": {"steps": 20_000},
        "known_sets": [SIX_IN_3D, *(f"ttnet{size}" for size in (4, 6, 8, 10, 15, 18, 20))],
        "steps_per_task": 16_000,
        "annotators": [3, 10, 20, 30, 35, 40, 45, 50],
        "transfer_labels": 16_000,
        "snapshots": 8,
        "label_counts": [10, 100, 1000, 10_000],
    },
}
