"""The library: data, models, training and export. It imports neither TFX nor Beam.

Example:
    model = ttn_keras.load("ttn_out/serving/normal")
    normals = model.predict("room.jpg")
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ttn_keras.notebook.adapting import adapt
    from ttn_keras.notebook.model import Model, load
    from ttn_keras.serving.photo_model import PhotoModel

__all__ = ["Model", "PhotoModel", "adapt", "load"]

# Imported on first use, since TensorFlow takes seconds to start.
_HOMES = {
    "Model": "notebook.model",
    "PhotoModel": "serving.photo_model",
    "adapt": "notebook.adapting",
    "load": "notebook.model",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]
