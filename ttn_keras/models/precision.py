"""Where XLA and bfloat16 are quicker. bfloat16 has float32's range, so losses need no scaling."""

import functools
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import keras
import tensorflow as tf

_FIRST_GPU_WITH_BFLOAT16 = 8, 0  # Ampere


def has_gpu() -> bool:
    return bool(tf.config.get_visible_devices("GPU"))


@functools.cache
def gpus_have_bfloat16() -> bool:
    details = map(tf.config.experimental.get_device_details, tf.config.get_visible_devices("GPU"))
    versions = [one.get("compute_capability", (0, 0)) for one in details]
    return bool(versions) and min(versions) >= _FIRST_GPU_WITH_BFLOAT16


def quickest_products() -> str:
    """The type for large matrix products. A CPU needs both the instructions and oneDNN."""
    if has_gpu():
        return "bfloat16" if gpus_have_bfloat16() else "float32"
    has_onednn = os.environ.get("TF_ENABLE_ONEDNN_OPTS") != "0"
    has_instructions = "avx512_bf16" in Path("/proc/cpuinfo").read_text()
    return "bfloat16" if has_onednn and has_instructions else "float32"


def compiles(fast_math: bool) -> bool:
    """Whether XLA is to compile a network with convolutions, which it slows on CPUs."""
    return fast_math and has_gpu()


@contextmanager
def training_precision(fast_math: bool) -> Iterator[None]:
    """Layers that are made inside use mixed precision on GPUs. On CPUs their norms would crawl."""
    before = keras.config.dtype_policy()
    if fast_math and gpus_have_bfloat16():
        keras.config.set_dtype_policy("mixed_bfloat16")
    try:
        yield
    finally:
        keras.config.set_dtype_policy(before)
