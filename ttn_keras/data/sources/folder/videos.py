"""Holding frames out of videos, so that no near copy of them stays in training."""

import itertools
import re
import zlib
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

import numpy as np
from etils import epath
from PIL import Image

from ttn_keras.data.sources import files
from ttn_keras.data.sources.splits import in_natural_order
from ttn_keras.errors import FileError

_PAIRS_LOOKED_AT = 8
_LONGEST_GAP = 30  # frames: a second of most videos
_FRAME_NUMBER = re.compile(r"[\d._ -]{0,40}\d\D*$")


def look_like_video(root: epath.Path, photos: Mapping[str, str]) -> bool:
    """Whether the photos are called frames, or a quarter of some neighbouring pairs look alike."""
    if 2 * sum(bool(re.search(r"frame\D?\d", id_.lower())) for id_ in photos) > len(photos):
        return True
    pairs = list(itertools.pairwise(in_natural_order(photos)))
    pairs = pairs[:: max(1, len(pairs) // _PAIRS_LOOKED_AT)][:_PAIRS_LOOKED_AT]
    alike = 0
    for pair in pairs:
        with suppress(FileError):
            a, b = (_thumbnail(root / photos[id_]) for id_ in pair)
            correlated = np.mean((a - a.mean()) * (b - b.mean())) > 0.7 * a.std() * b.std() > 0
            alike += bool(correlated or abs(a - b).mean() < 4)
    return 4 * alike >= len(pairs) > 0


def _thumbnail(path: epath.Path) -> np.ndarray:
    with files.opened_image(path, "a photo") as image:
        image.draft("L", (16, 16))
        return np.asarray(image.convert("F").resize((16, 16), Image.Resampling.BOX))


def videos_of(ids: Sequence[str]) -> list[list[str]]:
    """Groups frames by their folder, and by the name before their number if many share it."""
    folders: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    # Each frame may have a folder of its own, as in 0007/rgb.png.
    by_folder = len({id_.rpartition("/")[2] for id_ in ids}) == 1
    for id_ in ids:
        folder, _, stem = (id_.rpartition("/")[0] if by_folder else id_).rpartition("/")
        folders[folder][_FRAME_NUMBER.sub("", stem).lower()].append(id_)
    videos: list[list[str]] = []
    for clips in folders.values():
        frames = [id_ for clip in clips.values() for id_ in clip]
        videos += clips.values() if len(frames) >= 5 * len(clips) else [in_natural_order(frames)]
    return videos


def hold_out_videos(
    videos: Sequence[Sequence[str]],
    wanted: Sequence[str],
    kinds: Sequence[Collection[str]],
    scarce: set[str],
) -> dict[str, set[str]] | None:
    """Whole videos for each wanted split, if they hold a fair share of each kind of sample."""
    total = sum(map(len, videos))
    free = [video for video in videos if scarce.isdisjoint(video)]
    free.sort(key=lambda video: zlib.crc32(video[0].encode()))  # a fixed shuffle
    held: dict[str, set[str]] = {split: set() for split in wanted}
    for video in free:
        for members in held.values():
            if len(members) < total / 8 and len(members) + len(video) <= total / 4:
                members.update(video)
                break
    shares = (len(ids.intersection(kind)) / len(kind) for ids in held.values() for kind in kinds)
    return held if all(0.05 <= share <= 0.35 for share in shares) else None


def leave_gaps(
    videos: Sequence[Sequence[str]], parts: Mapping[str, set[str]], scarce: set[str]
) -> tuple[set[str], int]:
    """The frames to leave unused so that `parts` lie apart, and by how many frames they then do.

    Of two parts that meet, the later gives up its frames, but never a scarce one. The gap narrows
    until each part keeps half of its frames.
    """
    part_of = {id_: index for index, ids in enumerate(parts.values()) for id_ in ids}
    gap = min(_LONGEST_GAP, max(1, max(map(len, videos)) // 30))
    while gap:
        unused: set[str] = set()
        for video in videos:
            part = np.array([part_of.get(id_, -1) for id_ in video])
            safe = np.array([id_ in scarce for id_ in video])
            kept = safe.copy()
            for index in range(len(parts)):
                others = np.convolve(kept & (part != index), np.ones(2 * gap + 1))[gap:-gap]
                kept |= (part == index) & (others == 0)
            unused.update(itertools.compress(video, ~kept))
        if all(2 * len(ids - unused) >= len(ids) for ids in parts.values()):
            return unused, gap
        gap //= 2
    return set(), 0
