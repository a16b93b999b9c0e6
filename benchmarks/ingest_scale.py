"""Measures ingest's time and peak memory on RGB-D folders of several sizes.

    python benchmarks/ingest_scale.py 2000 20000

Each size runs in a fresh process and prints one line of JSON. Times leave out imports.
"""

import argparse
import io
import json
import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

_HEIGHT, _WIDTH = 48, 64
_DIFFERENT_FRAMES = 50


def write_folder(root: Path, images: int) -> None:
    """Noise, so that records do not compress to nothing, in front of a slanted wall."""
    rng = np.random.default_rng(0)
    for folder in ("rgb", "depth"):
        (root / folder).mkdir(parents=True)
        for first in range(_DIFFERENT_FRAMES):
            photo = rng.integers(0, 256, (_HEIGHT, _WIDTH, 3), np.uint8)
            depth = 2000 + 9 * np.arange(_WIDTH) + rng.integers(0, 20, (_HEIGHT, _WIDTH))
            pixels = photo if folder == "rgb" else depth.astype(np.uint16)
            Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
            for index in range(first, images, _DIFFERENT_FRAMES):
                (root / folder / f"{index:06d}.png").write_bytes(file.getvalue())
    camera = {"width": _WIDTH, "height": _HEIGHT, "fx": 55, "fy": 55, "cx": 31.5, "cy": 23.5}
    (root / "intrinsics.json").write_text(json.dumps(camera))


def measure(data: Path, cache_folder: Path) -> dict[str, dict[str, float]]:
    """Seconds for each step, and the process's peak memory in MB once that step is over."""
    from components.ingestion import ingest_source
    from components.summarising import compute_statistics
    from schemas.config import BeamSettings, IngestSettings
    from schemas.records import SCHEMA_FILE
    from ttn_keras.cache import StageCache, Unhashed
    from ttn_keras.data.sources.detect import open_source

    steps: dict[str, dict[str, float]] = {}
    start = time.perf_counter()

    def finished(step: str) -> None:
        nonlocal start
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
        steps[step] = {"seconds": round(time.perf_counter() - start, 2), "peak_mb": round(peak)}
        start = time.perf_counter()

    cache, beam = StageCache(cache_folder), Unhashed(BeamSettings(workers=2))
    finished("start")
    source = open_source(data)
    finished("open")
    _ = source.cache_key
    finished("hash")
    arguments = ["depth_zbuffer", "normal"], (), source.task_facts({}), IngestSettings(), beam
    records = cache.run("ingest", ingest_source, source, *arguments)
    finished("ingest")
    cache.run("statistics", compute_statistics, records, SCHEMA_FILE.read_text())
    finished("statistics")
    return steps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="+", type=int, help="how many images")
    for images in parser.parse_args().sizes:
        fresh = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        with tempfile.TemporaryDirectory() as folder, fresh:
            write_folder(data := Path(folder, "data"), images)
            steps = fresh.submit(measure, data, Path(folder, "cache")).result()
        print(json.dumps({"images": images, **steps}), flush=True)


if __name__ == "__main__":
    main()
