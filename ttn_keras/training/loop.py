"""A training loop's steps, with its progress bar, its curves and its checkpoint."""

import os
import time
from collections.abc import Iterator, Sequence

import keras
import numpy as np
from absl import logging
from pydantic import BaseModel, PositiveFloat, TypeAdapter, ValidationError

from ttn_keras.cache import Output
from ttn_keras.errors import InputError
from ttn_keras.models.saved import load_arrays, save_arrays
from ttn_keras.progress import progress
from ttn_keras.stored import atomically, parse_document
from ttn_keras.team import team
from ttn_keras.training.summaries import Curves

_INTERVAL = "TTN_CHECKPOINT_SECONDS"


class _Place(BaseModel):
    format: int = 1
    step: int
    curves: list


def _checkpoint_seconds() -> float:
    try:
        return TypeAdapter(PositiveFloat).validate_python(os.environ.get(_INTERVAL, 60))
    except ValidationError:
        raise InputError(f"{_INTERVAL}: expected a positive number") from None


class Loop:
    """Yields the steps that are left. What a step does must follow from its number and `state`.

    Args:
        name: Tells a stage's loops apart.
        curve_steps: How often losses are added, if that is not once a step.
    """

    def __init__(
        self,
        out: Output,
        title: str,
        steps: int,
        state: Sequence[keras.Variable],
        name: str = "",
        curve_steps: int | None = None,
    ) -> None:
        self._title, self._steps, self._state = title, steps, state
        self._file = out.checkpoints / f"{name or 'loop'}.npz" if out.checkpoints else None
        self.curves = Curves(out.logs / name, curve_steps or steps)

    def __iter__(self) -> Iterator[int]:
        interval, saved = _checkpoint_seconds(), time.monotonic()
        with self.curves:
            for step in progress(range(self._restore(), self._steps), self._title):
                yield step
                if time.monotonic() - saved > interval:
                    self._save(step + 1)
                    saved = time.monotonic()

    def _save(self, step: int) -> None:
        if self._file and not team().following:
            arrays = {str(index): variable.numpy() for index, variable in enumerate(self._state)}
            place = _Place(step=step, curves=self.curves.state).model_dump_json()
            with atomically(self._file) as draft:
                save_arrays(draft, arrays | {"place": place})

    def _restore(self) -> int:
        if not (self._file and self._file.exists()):
            return 0
        arrays = load_arrays(self._file)
        place = parse_document(str(arrays["place"]), _Place, self._file)
        for index, variable in enumerate(self._state):
            variable.assign(arrays[str(index)])
        self.curves.restore(place.curves)
        logging.info("%s: resuming at step %d", self._title, place.step)
        return place.step


def generator(*seeds: int) -> np.random.Generator:
    """Random numbers for one step, whichever steps this process has taken before it."""
    return np.random.default_rng([len(seeds), *seeds])
