"""The views of one building in one split, and the labels that follow from their cameras."""

import functools
import hashlib
import itertools
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from ttn_keras.data.sources.damage import Damage
from ttn_keras.data.sources.taskonomy.building import Building
from ttn_keras.data.sources.taskonomy.labels import FILE_FIELDS
from ttn_keras.data.sources.taskonomy.metadata import Metadata
from ttn_keras.data.sources.taskonomy.names import View
from ttn_keras.geometry.layout import layout_label, vanishing_label
from ttn_keras.geometry.pose import relative_pose

_SIBLINGS = {"fixated_pose": 1, "egomotion": 2}  # how many other views of the point each needs
_SURVEYED = ("room_layout", "nonfixated_pose")  # only a file's content shows who has these
_SURVEY_SIZE = 48
CAMERA_FIELDS = ("vanishing_point", *_SIBLINGS, *_SURVEYED, "point_matching")

Labelled = tuple[np.ndarray, tuple[View, ...]]  # a label, and the other views that it is of


class Part:
    """Partners are drawn from it alone, so that no pair spans two splits."""

    def __init__(self, building: Building, views: Sequence[View]) -> None:
        self.building, self.views = building, views
        self._shown = building.having("rgb", views)
        self._posed = building.having("point_info", self._shown)

    @functools.cached_property
    def _shown_of(self) -> dict[int, list[View]]:
        return by_point(self._shown)

    @functools.cached_property
    def _posed_of(self) -> dict[int, list[View]]:
        return by_point(self._posed)

    def labelled(self, field: str) -> int:
        if field in FILE_FIELDS:
            return len(self.building.having(field, self._shown))
        if field in _SIBLINGS:
            return sum(len(v) for v in self._posed_of.values() if len(v) > _SIBLINGS[field])
        if field == "point_matching":
            return sum(self._can_match(view) for view in self._shown)
        if field in _SURVEYED:
            return self._survey[field]
        return len(self._posed) if field == "vanishing_point" else 0

    @functools.cached_property
    def _survey(self) -> dict[str, int]:
        """Opens a spread of the views' files, and the rest only if those few disagree."""
        metadata, stride = Metadata(self.building), -(-len(self._posed) // _SURVEY_SIZE) or 1
        found = {view: self._has_surveyed(view, metadata) for view in self._posed[::stride]}
        if len(set(found.values())) == 1:
            counts = [len(self._posed) * has for has in next(iter(found.values()))]
        else:
            rows = [found.get(view) or self._has_surveyed(view, metadata) for view in self._posed]
            counts = [sum(row[column] for row in rows) for column in range(2)]
        return dict(zip(_SURVEYED, counts, strict=True))

    def _has_surveyed(self, view: View, metadata: Metadata) -> tuple[bool, bool]:
        """A damaged file counts as present, as in every other domain."""
        has_box = has_partner = True
        with Damage().skipping(""):
            has_box = metadata.room_box(view) is not None
        with Damage().skipping(""):
            has_partner = bool(self._nonfixated_partner(view, metadata))
        return has_box, has_partner

    def camera_labels(
        self, view: View, fields: Collection[str], metadata: Metadata, damage: Damage
    ) -> dict[str, Labelled]:
        labels = {}
        for field in CAMERA_FIELDS:
            with damage.skipping(self.building.id_of(view)):
                if field in fields and (labelled := self._label(field, view, metadata)):
                    labels[field] = labelled
        return labels

    def _label(self, field: str, view: View, metadata: Metadata) -> Labelled | None:
        if field == "point_matching":
            return self._match(view) if self._can_match(view) else None
        if not (pose := metadata.pose(view)):
            return None
        if field == "vanishing_point":
            return vanishing_label(pose[0]), ()
        if field == "room_layout":
            box = metadata.room_box(view)
            return None if box is None else (layout_label(*pose, *box), ())
        if field in _SIBLINGS:
            partners = _following(self._posed_of[view[0]], view, _SIBLINGS[field])
        else:
            partners = self._nonfixated_partner(view, metadata)
        poses = [pose, *filter(None, map(metadata.pose, partners))]
        pairs = [relative_pose(*a, *b) for a, b in itertools.combinations(poses, 2)]
        return (np.concatenate(pairs), partners) if partners else None

    def _nonfixated_partner(self, view: View, metadata: Metadata) -> tuple[View, ...]:
        """A view of another point that shows this one or, with no match file, that this shows."""
        posed_of, others = self._posed_of, metadata.views_showing(view[0])
        if others is None:
            others = [posed_of[p][0] for p in metadata.points_in_view(view) or () if p in posed_of]
        usable = (v for v in others if v[0] != view[0] and v in posed_of.get(v[0], ()))
        return tuple(itertools.islice(usable, 1))

    def _can_match(self, view: View) -> bool:
        """Both answers must be possible, or the label would follow from the view alone."""
        return 1 < len(self._shown_of[view[0]]) < len(self._shown)

    def _match(self, view: View) -> Labelled:
        digest = hashlib.sha256(self.building.id_of(view).encode()).digest()
        draw, is_same = divmod(int.from_bytes(digest[:8], "big"), 2)
        siblings = self._shown_of[view[0]]
        if is_same:
            return np.ones(1), _following(siblings, view, 1)
        # A point's views are next to each other, so this steps over them.
        index = draw % (len(self._shown) - len(siblings))
        index += len(siblings) * (self._shown[index][0] >= view[0])
        return np.zeros(1), (self._shown[index],)


def by_point(views: Iterable[View]) -> dict[int, list[View]]:
    """The views must be in order."""
    return {point: list(group) for point, group in itertools.groupby(views, lambda v: v[0])}


def _following(siblings: list[View], view: View, count: int) -> tuple[View, ...]:
    """The next `count` views of the point, going round; none if it has too few."""
    after = siblings.index(view) + 1
    others = siblings[after:] + siblings[: after - 1]
    return tuple(others[:count]) if len(others) >= count else ()
