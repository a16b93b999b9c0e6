"""How Taskonomy names its domains, files and archives."""

import re
from typing import NamedTuple

from ttn_keras.data.sources.names import some

View = tuple[int, str]  # the point, and the view's number without padding, or its word
ALL_VIEWS = "all"  # the view of a match file, which belongs to a whole point
_BUILDINGS_NAMED = 8

# Each domain's other folder names, the preferred first.
_OTHER_NAMES = {
    "rgb": ("rgb_large",),
    "depth_zbuffer": ("depth",),
    "depth_euclidean": ("mist",),
    "normal": (),
    "principal_curvature": ("curvature",),
    "reshading": ("reshade",),
    "edge_occlusion": ("edge",),
    "edge_texture": ("edge2d",),
    "keypoints2d": ("keypoint2d",),
    "keypoints3d": ("keypoint",),
    "segment_unsup2d": ("segment2d",),
    "segment_unsup25d": ("segment25d",),
    "segment_semantic": ("segmentsemantic",),
    "class_object": ("softmax1000", "softmax_1000"),
    "class_scene": ("class_places", "places"),
    "mask_valid": (),
    "point_info": ("points",),
    "nonfixated_matches": ("nonfixated",),
    "object_detection": (),
}
DOMAIN_OF = {name: domain for domain, others in _OTHER_NAMES.items() for name in (domain, *others)}

_FLAGS = re.IGNORECASE | re.ASCII
_FILE = re.compile(
    r"(point_(\d{1,18})_view_([a-z0-9]{1,32}))((?:_domain_\w+)?\.(?:png|jpe?g|json|npy))", _FLAGS
)
_FOLDER = f"(?P<folder>{'|'.join(DOMAIN_OF)})"
_ARCHIVES = [
    re.compile(pattern, _FLAGS)
    for pattern in (
        rf"{_FOLDER}__(?P<component>\w+?)__(?P<building>[\w-]+)",
        rf"{_FOLDER}-(?P<component>\w+)-(?P<building>[\w-]+)",
        rf"(?P<building>[\w-]+?)_{_FOLDER}",
    )
]


class Content(NamedTuple):
    """Whose files a folder or an archive holds. All are in lower case."""

    building: str
    folder: str  # a key of DOMAIN_OF
    component: str = "taskonomy"


def parse_file(name: str) -> tuple[View, str, str] | None:
    """The view, and the name cut after it: the first half recurs in every domain of the view."""
    if not (match := _FILE.fullmatch(name)):
        return None
    head, point, view, tail = match.groups()
    return (int(point), view_name(view)), head, tail


def is_label_file(name: str) -> bool:
    """Whether the name is Taskonomy's, and of another domain than the photo."""
    parsed = parse_file(name)
    return bool(parsed and re.match(r"_domain_(?!rgb)", parsed[2], _FLAGS))


def view_name(view: str) -> str:
    return (view.lstrip("0") or "0") if view.isdigit() else view.lower()


def parse_archive(stem: str) -> Content | None:
    match = next(filter(None, (pattern.fullmatch(stem.lower()) for pattern in _ARCHIVES)), None)
    return Content(**match.groupdict()) if match else None


def view_order(view: View) -> tuple[int, int, str]:
    return view[0], len(view[1]), view[1]


def some_of(names: list[str]) -> str:
    return some(names, _BUILDINGS_NAMED)
