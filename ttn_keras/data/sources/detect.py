"""Finds which kind of source a folder is."""

from collections.abc import Collection, Iterable, Iterator, Mapping

from etils import epath

from schemas.reading import ReadSettings
from schemas.tasks import OwnTask
from ttn_keras.data.sources.folder.folders import ancestors, shared_folder
from ttn_keras.data.sources.folder.layout import Layout
from ttn_keras.data.sources.folder.source import FolderSource
from ttn_keras.data.sources.listing import entries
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
from ttn_keras.data.sources.taskonomy.names import is_label_file
from ttn_keras.errors import InputError
from ttn_keras.stored import path_from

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
    root = path_from(path)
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

    if not (source := _detect([root])):
        layout = Layout(root, paths.values(), list(own))
        if source := _detect(_wrappers(layout)):
            source.notes = [
                "The data set lies in a subfolder; nothing beside that is read.",
                *source.notes,
            ]
    if source:
        labels = match_labels(dict.fromkeys(id_ for ids in source.splits.values() for id_ in ids))
        if not isinstance(source, TaskonomySource):  # whose pairs need buildings to stay whole
            keep_scarce_for_training(source, labels)
    else:
        _require_plain_photos(layout)
        labels = match_labels(layout.photos)
        source = FolderSource(layout, settings, [found.ids for found in labels.values()])
    return WithOwnLabels(source, labels) if labels else source


def _detect(folders: Iterable[epath.Path]) -> Source | None:
    return next(filter(None, (detect(f) for f in folders for detect in _DETECTORS)), None)


def _wrappers(layout: Layout) -> Iterator[epath.Path]:
    """The subfolders that hold all there is, as when a download was unpacked into a new folder."""
    if layout.images:
        yield from (layout.root / f for f in ancestors(shared_folder(layout.images))[1:])
    elif len(folders := [e for e in entries(layout.root).values() if e.is_dir()]) == 1:
        yield folders[0]


def _require_plain_photos(layout: Layout) -> None:
    if not layout.photos:
        cause = " other than labels" * bool(layout.depths or layout.class_maps)
        raise InputError(". ".join([f"{layout.root}: holds no images{cause}", *layout.notes[:1]]))
    # As plain files, its labels would pass for photos, or its depth for millimetres.
    if file := next((f for f in layout.images if is_label_file(f.rpartition("/")[2])), None):
        raise InputError(
            f"{layout.root / file}: is named as in Taskonomy, but lies in none of its layouts; "
            "give the folder that holds BUILDING/DOMAIN/, as in docs/taskonomy.md"
        )
