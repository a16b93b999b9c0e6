"""Sizes of `ttn tsn train` and of the `tsn` study."""

from typing import Any

TSN_PRESETS: dict[str, dict[str, Any]] = {
    "smoke": {
        "network": {
            "encoder": {
                "weights": None,
                "widths": [64],
                "blocks": 1,
                "frozen_taps": 2,
                "image_size": 32,
            },
            "narrowed_taps": [16, 16],
            "widths": [16],
            "embedding_layers": 2,
        },
        "training": {"steps_per_task": 20},
    },
    "demo": {
        "network": {
            "encoder": {
                "weights": None,
                "widths": [64, 64, 64],
                "blocks": 1,
                "frozen_taps": 0,
                "image_size": 64,
            },
            "narrowed_taps": [],
            "widths": [48, 32, 24],
        },
        "training": {"encoder_rate_share": 1.0},
    },
    "laptop": {},
    "paper": {
        "network": {
            "encoder": {"frozen_taps": 0, "image_size": 512},
            "narrowed_taps": [],
            "widths": [512, 256, 256, 128, 64],
        },
        "training": {
            "steps_per_task": 40_000,
            "batch_size": 16,
            "optimizer": "adam",
            "learning_rate": 0.0001,
            "turn": "epoch",
            "loss_weights": {
                "edge_semantic": 50,
                "segment_semantic": 1,
                "human_parts": 2,
                "normal": 10,
                "saliency": 5,
                "depth_zbuffer": 1,
            },
        },
        "study": {"code_lengths": [50, 150, 250], "scored_side": 4096},
    },
}
