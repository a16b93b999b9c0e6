"""Every preset, whole."""

from typing import Any

from pipeline.presets.full import PAPER_NETWORK, SMALL_NETWORK, SMALL_TTNET
from pipeline.presets.study import STUDY_PRESETS
from pipeline.presets.tsn import TSN_PRESETS

PRESETS: dict[str, dict[str, Any]] = {
    "smoke": {
        "study": STUDY_PRESETS["smoke"],
        "tsn": TSN_PRESETS["smoke"],
        "draws": 2,
        "most_known": 10,
        "beam": {"workers": 1},
        "ingest": {"max_side": 64},
        "demo": {"buildings": 12, "points": 11, "views": 3, "size": 32},
        "rooms": {"buildings": 14, "points": 16, "photos": 8},
        "model": {"encoder": "small", "image_size": 32, "widths": [16, 16], "full": SMALL_NETWORK},
        "trunk": {"steps": 60, "embedding_layers": 2},
        "bank": {"members": 4, "images": 8, "generated_tasks": 4, "generated_steps": 4},
        "ttnet": {"epochs": 2, "steps_per_mode": 1, "width": 16, "full": SMALL_TTNET},
        "trust": {"left_out": 0},
        "rendered": {"steps": 150},
        "fit": {"steps": 150, "max_epochs": 8},
        "few_shot": {"steps": 10},
    },
    "demo": {
        "study": STUDY_PRESETS["demo"],
        "tsn": TSN_PRESETS["demo"],
        "labels": "0",
        "most_known": 10,
        "ingest": {"max_side": 128},
        "rooms": {"buildings": 80},
        "model": {
            "encoder": "small",
            "image_size": 64,
            "widths": [64, 48, 32, 16],
            "full": SMALL_NETWORK,
        },
        "trunk": {"steps": 500, "batch_size": 16, "learning_rate": 0.005},
        "bank": {"members": 8, "images": 16, "generated_tasks": 8},
        "ttnet": {"epochs": 4, "full": SMALL_TTNET | {"chunk": 256}},
        "trust": {"max_known": 3},
        "rendered": {"steps": 400, "batch_size": 16},
        "fit": {"steps": 350, "batch_size": 16, "max_epochs": 10},
    },
    "laptop": {},
    "paper": {
        "study": STUDY_PRESETS["paper"],
        "tsn": TSN_PRESETS["paper"],
        "ingest": {"max_side": 512},
        "rooms": {"buildings": 2000},
        "model": {
            "space": "full",
            "image_size": 256,
            "full": PAPER_NETWORK,
            "widths": [256, 256, 256, 128, 64],
        },
        "trunk": {"steps": 100_000, "batch_size": 32, "learning_rate": 0.003},
        "bank": {
            "members": 5000,
            "images": 1000,
            "epochs": 10,
            "batch_size": 32,
            "learning_rate": 0.001,
            "momentum": 0.5,
        },
        "ttnet": {
            "epochs": 200,
            "batch_size": 32,
            "learning_rate": 0.0001,
            "momentum": 0.5,
            "width": 256,
            "hide_own_input": False,
            "correction": False,
            "full": {"channels": 32},
        },
        "rendered": {"steps": 50_000, "batch_size": 32, "learning_rate": 0.001},
        "fit": {"steps": 50_000, "batch_size": 32, "learning_rate": 0.001},
        "few_shot": {"learning_rate": 0.0001},
    },
}
