"""Stored network inputs. They hold no label, so every method may read them."""

import numpy as np
from etils import epath
from pydantic import BaseModel

from ttn_keras.data.rows import Rows
from ttn_keras.stored import read_document


class InputsInfo(BaseModel):
    format: int = 1
    arrays: list[str]
    mirrored: bool
    moments: list


def input_row(position: int, mirrored: bool) -> int:
    """How labels refer to an input, whether or not mirrored copies are stored."""
    return 2 * position + mirrored


class Inputs:
    def __init__(self, folder: epath.Path) -> None:
        info = read_document(folder / "inputs.json", InputsInfo)
        self.mirrored = info.mirrored
        self.moments = np.array(info.moments, np.float32)
        self._arrays = {name: Rows(folder / name) for name in info.arrays}

    def __len__(self) -> int:
        """The number of photos."""
        return len(self._arrays["image"]) // (1 + self.mirrored)

    def __getitem__(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        stored = rows if self.mirrored else rows // 2
        return {name: array[stored] for name, array in self._arrays.items()}
