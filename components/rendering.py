"""Renders buildings in Taskonomy's format, through Beam."""

import functools

from etils import epath

from components.beam_jobs import run_jobs
from components.beam_options import beam_options
from schemas.config import BeamSettings, DemoSettings
from ttn_keras.cache import Output, Unhashed
from ttn_keras.data.rendered.buildings import RenderSettings
from ttn_keras.data.rendered.writer import write_building, write_split_file


def write_buildings(root: epath.Path, demo: DemoSettings, seed: int, beam: BeamSettings) -> None:
    settings = RenderSettings(demo.size, demo.size, demo.points, demo.views)
    job = functools.partial(write_building, str(root), seed, settings=settings)
    options = beam_options(beam, demo.buildings, processes=True)
    run_jobs(job, demo.buildings, "Rendering buildings", receipts := root / ".receipts", options)
    receipts.rmtree()
    write_split_file(root, demo.buildings)


def render_demo(out: Output, demo: DemoSettings, seed: int, beam: Unhashed) -> None:
    """Stage: the data of a run that was given none."""
    write_buildings(out.folder, demo, seed, beam.value)
