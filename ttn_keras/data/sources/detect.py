"""Finds which kind of source a folder is."""

from etils import epath

from ttn_keras.data.sources.folder import FolderSource
from ttn_keras.data.sources.source import Source
from ttn_keras.data.sources.taskonomy import TaskonomySource
from ttn_keras.errors import InputError

# The most particular layout comes first.
_DETECTORS = (TaskonomySource.detect, FolderSource.detect)


def open_source(path: epath.PathLike) -> Source:
    root = epath.Path(path)
    if not root.is_dir():
        raise InputError(f"{root}: no such folder")
    for detect in _DETECTORS:
        try:
            if source := detect(root):
                return source
        except OSError as error:
            raise InputError(f"{root}: cannot be listed ({error})") from error
    raise InputError(f"{root}: holds no images")
