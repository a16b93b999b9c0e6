"""Makes the splits that a plain folder does not state."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress

from schemas.records import SPLITS
from ttn_keras.data.sources import files
from ttn_keras.data.sources.folder import videos
from ttn_keras.data.sources.folder.layout import Layout
from ttn_keras.data.sources.folder.split_lists import find_lists, stated_splits
from ttn_keras.data.sources.names import Names, some
from ttn_keras.data.sources.splits import hold_out_runs, in_natural_order, with_scarce_labels
from ttn_keras.errors import FileError

_SMALLEST_ALBUM = 8
_TINY_SPLIT = 3


class FolderSplits:
    """Follows what a folder states, and takes each other split out of the training ids."""

    def __init__(
        self, layout: Layout, names: Names, labelled: Sequence[Collection[str]], recorded: bool
    ) -> None:
        """`labelled` holds the ids that have each kind of label; `recorded` rules out albums."""
        self.notes: list[str] = []
        self._labelled = labelled
        stated = stated_splits(layout, names, self.notes)
        self.names_its_test_split = "test" in stated
        placed = {id_ for ids in stated.values() for id_ in ids}
        rest = in_natural_order(id_ for id_ in layout.photos if id_ not in placed)
        if rest and "train" in stated:
            self.notes.append(f"In none of the stated splits, and so not used: {some(rest)}.")
        pool = stated.get("train", rest)
        pooled = set(pool)
        twins = {id_: first for id_, first in layout.twins.items() if first in pooled}
        self._pool = [id_ for id_ in pool if id_ not in twins]
        self._scarce = with_scarce_labels(self._pool, labelled)
        self._wanted = [split for split in ("test", "val") if split not in stated]
        parts: dict[str, set[str]] = {}
        said, broken = len(self.notes), set[str]()
        while not parts:
            del self.notes[said:]
            parts = self._divide(layout, recorded)
            # A split must not consist of damaged photos, which training can skip instead.
            for ids in [parts[split] for split in self._wanted]:
                if 0 < len(ids) <= _TINY_SPLIT and not any(_can_be_read(layout, i) for i in ids):
                    broken, parts = broken | ids, {}
            self._pool = [id_ for id_ in self._pool if id_ not in broken]
        parts["train"] |= broken
        made = {
            split: [id_ for id_ in pool if twins.get(id_, id_) in ids]
            for split, ids in parts.items()
        }
        self.splits = {split: (stated | made)[split] for split in SPLITS}

    def _divide(self, layout: Layout, recorded: bool) -> dict[str, set[str]]:
        if not (self._wanted and self._pool) or "train" in find_lists(layout):
            return self._hold_out(lambda ids, _: hold_out_runs(ids)[1])  # uses all that is listed
        if recorded or videos.look_like_video(layout.root, layout.photos):
            return self._split_videos()
        return self._hold_out(_from_each_album)

    def _hold_out(self, take: Callable[[list[str], str], list[str]]) -> dict[str, set[str]]:
        """Takes the same share of the photos with and without each label, wherever they lie."""
        pool, parts = self._pool, {}
        for split in self._wanted:
            groups = defaultdict(list)
            spare = [id_ for id_ in pool if id_ not in self._scarce]
            for id_ in spare:
                groups[tuple(id_ in owners for owners in self._labelled)].append(id_)
            held = {id_ for group in groups.values() for id_ in take(group, split)}
            parts[split] = held or set((spare or pool)[-1:] if len(pool) > 1 else ())
            pool = [id_ for id_ in pool if id_ not in parts[split]]
        return parts | {"train": set(pool)}

    def _split_videos(self) -> dict[str, set[str]]:
        clips = videos.videos_of(self._pool)
        spare = [id_ for id_ in self._pool if id_ not in self._scarce]
        common = ([id_ for id_ in spare if id_ in owners] for owners in self._labelled)
        kinds = [self._pool, *filter(None, common)]
        if held := videos.hold_out_videos(clips, self._wanted, kinds, self._scarce):
            self.notes.append(f"Each of the {len(clips):,} videos lies whole in one split.")
            return held | {"train": set(self._pool).difference(*held.values())}
        parts = self._hold_out(_from_one_end)
        unused, gap = videos.leave_gaps(clips, parts, self._scarce)
        if unused:
            self.notes.append(
                f"The photos are taken to be video: {len(unused):,} frames are left unused, "
                f"so that {gap} or more lie between two splits. A train.txt overrides this."
            )
        elif not gap:
            self.notes.append(
                "There are too few frames to leave a gap between the splits, "
                "so neighbours may flatter the test scores."
            )
        return {split: ids - unused for split, ids in parts.items()}


def _can_be_read(layout: Layout, id_: str) -> bool:
    with suppress(FileError):
        return files.read_usable_photo(layout.root / layout.photos[id_]).size > 0
    return False


def _from_one_end(ids: list[str], split: str) -> list[str]:
    """A run at an end of a video needs only one gap."""
    count = min(len(ids) - 1, max(1, round(len(ids) / 8)))
    return ids[len(ids) - count :] if split == "test" else ids[:count]


def _from_each_album(ids: list[str], split: str) -> list[str]:
    """Folders of unrelated photos are often classes, so each gives its share."""
    sizes = Counter(id_.rpartition("/")[0] for id_ in ids)
    albums = defaultdict(list)
    for id_ in ids:
        folder = id_.rpartition("/")[0]
        albums[folder if sizes[folder] >= _SMALLEST_ALBUM else None].append(id_)
    return [id_ for album in albums.values() for id_ in hold_out_runs(album)[1]]
