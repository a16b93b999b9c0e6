"""Finds which kind of source a folder is."""

from collections.abc import Collection, Mapping

from etils import epath

from schemas.reading import ReadSettings
from schemas.tasks import OwnTask
from ttn_keras.data.sources.folder.layout import Layout
from ttn_keras.data.sources.folder.source import FolderSource
from ttn_keras.data.sources.own.source import (
    OwnLabels,
    WithOwnLabels,
    keep_scarce_for_training,
    locate_labels,
)
from ttn_keras.data.sources.published.cityscapes import CityscapesSource
from ttn_keras.data.sources.published.coco import CocoSource
from ttn_keras.data.sources.published.pascal import PascalSource
from ttn_keras.data.sources.source import Source
from ttn_keras.data.sources.taskonomy import TaskonomySource
from ttn_keras.errors import InputError

# A folder that is none of these is a plain one.
_DETECTORS = (
    TaskonomySource.detect,
    CityscapesSource.detect,
    CocoSource.detect,
    PascalSource.detect,
)


def open_source(
    path: epath.PathLike,
    settings: ReadSettings | None = None,
    own: Mapping[str, OwnTask] | None = None,
) -> Source:
    root = epath.Path(path)
    if not root.is_dir():
        raise InputError(f"{root}: no such folder")
    labelled = {name: task for name, task in (own or {}).items() if task.labels}
    try:
        return _open(root, settings or ReadSettings(), labelled)
    except OSError as error:
        raise InputError(f"{root}: cannot be listed ({error})") from error


def _open(root: epath.Path, settings: ReadSettings, own: Mapping[str, OwnTask]) -> Source:
    paths = {name: locate_labels(root, name, task) for name, task in own.items()}

    def match_labels(ids: Collection[str]) -> dict[str, OwnLabels]:
        return {name: OwnLabels(root, name, own[name], paths[name], ids) for name in own}

    source: Source | None = next(filter(None, (detect(root) for detect in _DETECTORS)), None)
    if source:
        labels = match_labels(dict.fromkeys(id_ for ids in source.splits.values() for id_ in ids))
        if not isinstance(source, TaskonomySource):  # whose pairs need buildings to stay whole
            keep_scarce_for_training(source, labels)
    else:
        layout = Layout(root, paths.values(), list(own))
        if not layout.photos:
            only_labels = layout.depths or layout.class_maps
            raise InputError(f"{root}: holds no images" + " other than labels" * bool(only_labels))
        labels = match_labels(layout.photos)
        source = FolderSource(layout, settings, [found.ids for found in labels.values()])
    return WithOwnLabels(source, labels) if labels else source
